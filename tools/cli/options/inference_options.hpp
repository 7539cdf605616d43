// The options of `triode infer` and `triode serving`.
#pragma once

#include "triode/tools/cli/options/scenario_options.hpp"

namespace triode {

inline void add_infer_options(CLI::App& command, InferArguments& arguments) {
  const auto option = options_of(command);
  option("--model", arguments.model, "FILE.safetensors", "With --server, the model's name will do")
      ->required();
  option("--images", arguments.images, "FILE", "IDX or .npy, of values from 0 to 255; gzip is read")
      ->required();
  option("--labels", arguments.labels, "FILE", "Likewise; without them, there is no accuracy");
  option("--first", arguments.first, "N", "Send only so many images")
      ->transform(from(1, UINT32_MAX));
  option("--csv", arguments.csv, "FILE.csv", "Save each image's class, latency and outputs");
  option("--window", arguments.window, "N", "Requests at once; by default 1, so that none waits")
      ->transform(from(1, 1024));
  option("--deadline", arguments.deadline, "TIME", "For the next answer; by default 10s");

  CLI::Option* server = option("--server", arguments.server, "ADDRESS",
                               "Ask a live switch, and not one in virtual time");
  option("--port", arguments.port, "N", "Its UDP port; by default 12001")
      ->transform(from(1, 65'535))
      ->needs(server);
  option("--noise", arguments.noises, "SIGMA,...",
         "On the scale of 0 to 255; by default 0. Each gets its own run")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->excludes(server);
  option("--seed", arguments.seed, "N", "Of the noise; by default 1")
      ->transform(from(0, max_seed))
      ->excludes(server);
  option("--seeds", arguments.seeds, "N", "Runs for each noise, from that seed on; by default 1")
      ->transform(from(1, 1000))
      ->excludes(server);
  option("--set", arguments.overrides, "KEY=VALUE",
         "A key of the switch's config, such as lightning.wavelengths=8")
      ->allow_extra_args(false)
      ->excludes(server);
}

inline void add_serving_options(CLI::App& command, ScenarioArguments& study) {
  const auto option = options_of(command);
  option("FILE", study.file, " ", "The accelerators, the models and the loads, in TOML")
      ->required();
  option("--set", study.overrides, "KEY=VALUE", "Override a key, such as requests=1000")
      ->allow_extra_args(false);
  add_shorthand(command, study, "--loads", "loads", "RATE,...", "Short for --set loads=RATE,...");
  add_shorthand(command, study, "--seed", "seed", "N", "Short for --set seed=N");
}

}  // namespace triode

// `triode infer` and `triode serving`.

#include "triode/emu_core/time/quantities.hpp"
#include "triode/tools/cli/progress.hpp"
#include "triode/tools/cli/scenario_arguments.hpp"
#include "triode/tools/cli/tables/tables.hpp"

namespace triode {
namespace {

struct InferArguments {
  std::string model;
  std::string images;
  std::optional<std::string> labels;
  std::optional<std::size_t> first;
  std::optional<std::string> csv;
  std::size_t window = 1;
  std::string deadline = "10s";
  std::optional<std::string> server;
  std::optional<std::uint16_t> port;
  std::vector<std::string> noises;
  std::optional<std::uint64_t> seed;
  std::size_t seeds = 1;
  std::vector<std::string> overrides;
};

InferReport inferred(const InferArguments& arguments) {
  Progress progress;
  InferOptions options{
      .model = arguments.model,
      .images = arguments.images,
      .labels = arguments.labels,
      .first = arguments.first,
      .csv = arguments.csv,
      .client = {.window = arguments.window,
                 .deadline = parse_flag("--deadline", arguments.deadline, parse_duration)},
      .overrides = arguments.overrides,
      .seeds = arguments.seeds,
      .on_progress = [&](double share) { progress.show(share, "inferring"); }};
  if (options.client.deadline < std::chrono::milliseconds{1} ||
      options.client.deadline > std::chrono::hours{1}) {
    throw InputError{"--deadline: give from 1ms to 1h"};
  }
  if (arguments.server)
    options.server = parse_flag("--server", *arguments.server, Ipv4Address::parse);
  if (arguments.port) options.udp_port = *arguments.port;
  if (arguments.seed) options.overrides.push_back("switch.seed=" + std::to_string(*arguments.seed));
  for (const std::string& sigma : arguments.noises) {
    const double noise =
        parse_flag("--noise", sigma, [](auto text) { return parse_number(text, noise_range); });
    if (std::ranges::count(options.noises, noise) == 0) options.noises.push_back(noise);
  }
  if (!options.labels && (options.noises.size() > 1 || options.seeds > 1)) {
    throw InputError{"several runs differ only in their accuracy; give --labels"};
  }
  return infer(options);
}

ServingReport served(const ScenarioArguments& study) {
  Progress progress;
  const Settings file = Settings::load(SettingsText::read(study.file), study.overrides);
  return ServingReport::of(photonics::ServingStudy::read(file),
                           [&](double share) { progress.show(share, "serving"); });
}

int infer_command(const InferArguments& arguments, Output output) {
  return print_with_warnings(inferred(arguments), output, inference_table);
}

int serving_command(const ScenarioArguments& study, Output output) {
  return print(served(study), output, serving_table);
}

}  // namespace

void add_infer_command(CLI::App& app, Commands& commands) {
  auto& arguments = commands.make_arguments<InferArguments>();
  CLI::App& command =
      commands.add(app, "infer", "Send a data set through an emulated photonic datapath",
                   "triode infer --model net.safetensors --images images.npy --labels labels.npy",
                   infer_command, arguments);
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
      ->transform(from(0, max_seed_argument))
      ->excludes(server);
  option("--seeds", arguments.seeds, "N", "Runs for each noise, from that seed on; by default 1")
      ->transform(from(1, 1000))
      ->excludes(server);
  option("--set", arguments.overrides, "KEY=VALUE",
         "A key of the switch's config, such as lightning.wavelengths=8")
      ->allow_extra_args(false)
      ->excludes(server);
}

void add_serving_command(CLI::App& app, Commands& commands) {
  auto& arguments = commands.make_arguments<ScenarioArguments>();
  CLI::App& command =
      commands.add(app, "serving", "Model accelerators' serve time and energy against load",
                   "triode serving examples/inference/serving.toml --loads 10Mbps,60Mbps",
                   serving_command, arguments);
  const auto option = options_of(command);
  option("FILE", arguments.file, " ", "The accelerators, the models and the loads, in TOML")
      ->required();
  option("--set", arguments.overrides, "KEY=VALUE", "Override a key, such as requests=1000")
      ->allow_extra_args(false);
  add_shorthand(command, arguments, "--loads", "loads", "RATE,...",
                "Short for --set loads=RATE,...");
  add_shorthand(command, arguments, "--seed", "seed", "N", "Short for --set seed=N");
}

}  // namespace triode

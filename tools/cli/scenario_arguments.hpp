// The arguments of the commands that take a scenario.
#pragma once

#include "triode/experiments/scenario/scenario.hpp"
#include "triode/tools/cli/commands.hpp"

namespace triode {

struct ScenarioArguments {
  [[nodiscard]] Scenario load() const { return Scenario::load(file, overrides); }
  // The files that no output may replace.
  [[nodiscard]] FilesInUse inputs(const Scenario& scenario) const {
    FilesInUse files;
    files.add_input(file);
    files.add_inputs_of(scenario.source);
    if (looks_like_a_path(scenario.source.text("plan").value_or("")))
      files.add_input(scenario.source.path("plan").value_or(""));
    return files;
  }

  std::string file;
  std::vector<std::string> overrides;
};

// A flag that stands for --set key=VALUE.
inline void add_shorthand(CLI::App& command, ScenarioArguments& arguments, const std::string& flag,
                          const char* key, const std::string& type, const std::string& help) {
  const auto set = [&arguments, key](const std::string& value) {
    arguments.overrides.push_back(fmt::format("{}={}", key, value));
  };
  command.add_option_function<std::string>(flag, set, help)->option_text(type);
}

inline void add_scenario_options(CLI::App& command, ScenarioArguments& arguments,
                                 bool runs_it = true) {
  const auto option = options_of(command);
  option("FILE", arguments.file, " ", "The scenario, in TOML")->required(runs_it);
  option("--set", arguments.overrides, "KEY=VALUE",
         "Override a key, such as job.policy=wait, or job.2.policy=wait for the second job")
      ->allow_extra_args(false);
  add_shorthand(command, arguments, "--seed", "seed", "N", "Short for --set seed=N");
  if (!runs_it) return;
  add_shorthand(command, arguments, "--plan", "plan", "FILE.json|ALGORITHM",
                "Who aggregates what; by default dina, or on one switch racks");
}

}  // namespace triode

// `triode infer`, `triode serving` and `triode plan fibre`.

#include <nlohmann/json.hpp>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/tools/cli/commands.hpp"
#include "triode/tools/cli/progress.hpp"
#include "triode/tools/cli/tables.hpp"
#include "triode/tools/inference/infer.hpp"
#include "triode/tools/inference/reports.hpp"

namespace triode {
namespace {

Report inferred(const InferArguments& arguments) {
  Progress progress;
  InferPlan plan{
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
  if (plan.client.deadline < std::chrono::milliseconds{1} ||
      plan.client.deadline > std::chrono::hours{1}) {
    throw InputError{"--deadline: give from 1ms to 1h"};
  }
  if (arguments.server) plan.server = parse_flag("--server", *arguments.server, Ipv4Address::parse);
  if (arguments.port) plan.udp_port = *arguments.port;
  if (arguments.seed) plan.overrides.push_back("switch.seed=" + std::to_string(*arguments.seed));
  for (const std::string& sigma : arguments.noises) {
    const double noise =
        parse_flag("--noise", sigma, [](auto text) { return parse_number(text, noise_range); });
    if (std::ranges::count(plan.noises, noise) == 0) plan.noises.push_back(noise);
  }
  if (!plan.labels && (plan.noises.size() > 1 || plan.seeds > 1)) {
    throw InputError{"several runs differ only in their accuracy; give --labels"};
  }
  return infer(plan);
}

Report served(const ScenarioArguments& study) {
  Progress progress;
  const Settings file = Settings::load(SettingsText::read(study.file), study.overrides);
  return serving_report(photonics::ServingStudy::read(file),
                        [&](double share) { progress.show(share, "serving"); });
}

}  // namespace

int infer_command(const InferArguments& arguments, Output output) {
  return print_with_warnings(inferred(arguments), output, inference_table);
}

int serving_command(const ScenarioArguments& study, Output output) {
  return print(served(study), output, serving_table);
}

int plan_fibre_command(const ScenarioArguments& source, bool simulates, Output output) {
  Scenario scenario = Scenario::load(source.file, source.overrides);
  return print_with_warnings(fibre_report(scenario, simulates), output, fibre_table);
}

}  // namespace triode

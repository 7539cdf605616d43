// The commands that take a scenario, and those that follow from them.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "triode/pcap_io/files/capture_name.hpp"
#include "triode/tools/cli/cells.hpp"
#include "triode/tools/cli/commands.hpp"
#include "triode/tools/cli/crash_notice.hpp"
#include "triode/tools/cli/progress.hpp"
#include "triode/tools/cli/tables.hpp"
#include "triode/tools/lab/live_run.hpp"
#include "triode/tools/lab/standing_lab.hpp"
#include "triode/tools/plan/planned.hpp"
#include "triode/tools/sim/simulation.hpp"
#include "triode/tools/sweep/sweep.hpp"
#include "triode/tools/switch/outputs.hpp"

namespace triode {
namespace {

LabOptions lab_options(const ScenarioArguments& arguments, const Scenario& scenario) {
  LabOptions options{.triode = own_command()};
  if (!arguments.capture) return options;
  FilesInUse files;
  files.add_input(arguments.file);
  files.add_inputs_of(scenario.source);
  if (looks_like_a_path(scenario.source.text("plan").value_or("")))
    files.add_input(scenario.source.path("plan").value_or(""));
  files.add_output("--capture", *arguments.capture);
  check_recording_name("--capture", *arguments.capture);
  options.capture = absolute_path(*arguments.capture);
  return options;
}

std::string files_table(const Report& report) {
  return fmt::format("wrote {}\n",
                     fmt::join(report.at("files").get<std::vector<std::string>>(), " and "));
}

Report simulated(const ScenarioArguments& arguments) {
  const Timing timing = parse_flag("--timing", arguments.timing, [](std::string_view word) {
    return choose(word, timing_words);
  });
  Scenario scenario = Scenario::load(arguments.file, arguments.overrides);
  for (const ScenarioJob& job : scenario.jobs) {
    if (job.config.mitigation.policy == PolicyKind::own) announce_crashes();
  }
  Progress progress;
  return simulate(
      scenario, roles_for(scenario),
      {.timing = timing, .on_progress = [&](double share) { progress.show(share, "simulating"); }});
}

Report swept(const ScenarioArguments& scenario, const SweepArguments& arguments) {
  Progress progress;
  SweepPlan plan{.triode = own_command(),
                 .scenario = scenario.file,
                 .overrides = scenario.overrides,
                 .design = {.seeds = arguments.seeds},
                 .folder = arguments.folder,
                 .shard = arguments.shard ? parse_flag("--shard", *arguments.shard, Shard::parse)
                                          : Shard::of_launcher(),
                 .processes = arguments.processes.value_or(cores_to_use()),
                 .on_progress = [&](std::size_t done, std::size_t runs) {
                   progress.show(static_cast<double>(done) / static_cast<double>(runs),
                                 fmt::format("{} of {} runs", done, runs));
                 }};
  for (const std::string& axis : arguments.axes) {
    plan.design.axes.push_back(parse_flag("--vary", axis, Axis::parse));
  }
  if (plan.shard.count > 1 && !arguments.shard)
    log_note(fmt::format("this is shard {}/{}", plan.shard.index, plan.shard.count));
  return sweep(plan);
}

}  // namespace

int sim_command(const ScenarioArguments& scenario, Output output) {
  return print_with_warnings(simulated(scenario), output, scenario_table);
}

int sweep_command(const ScenarioArguments& scenario, const SweepArguments& arguments,
                  Output output) {
  Report report = swept(scenario, arguments);
  const auto count = [&](auto is_such) {
    return std::ranges::count_if(report.at("points"), is_such);
  };
  if (const auto failed = count([](const Report& row) { return !text(row.at("error")).empty(); });
      failed > 0) {
    report.emplace("error", fmt::format("runs failed in {} of the {} rows; see the column `error`",
                                        failed, report.at("points").size()));
  }
  if (arguments.figure && count([](const Report& row) { return row.at("seeds") > 0; }) > 0) {
    report["files"] = plot({.results = arguments.folder, .output = arguments.figure}).at("files");
  }
  return print(report, output, [](const Report& all) {
    return sweep_table(all) + (all.contains("files") ? files_table(all) : "");
  });
}

int plot_command(const PlotRequest& request, Output output) {
  return print_with_warnings(plot(request), output, files_table);
}

int lab_run_command(const ScenarioArguments& scenario, Output output) {
  Scenario loaded = Scenario::load(scenario.file, scenario.overrides);
  return print_with_warnings(run_in_lab(loaded, roles_for(loaded), lab_options(scenario, loaded)),
                             output, scenario_table);
}

int lab_up_command(const ScenarioArguments& scenario, const StandingLabArguments& lab,
                   Output output) {
  Scenario loaded = Scenario::load(scenario.file, scenario.overrides);
  const Roles roles = roles_for(loaded);
  for (const std::string& warning : loaded.warnings) log_warning(warning);
  return print(StandingLab{lab.name}.bring_up(loaded, roles, lab_options(scenario, loaded)), output,
               lab_up_table);
}

int lab_exec_command(const StandingLabArguments& lab) {
  StandingLab{lab.name}.execute(lab.node, lab.command);
}

int lab_down_command(const StandingLabArguments& lab, Output output) {
  return print(StandingLab{lab.name}.take_down(), output, lab_down_table);
}

}  // namespace triode

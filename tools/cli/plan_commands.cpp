// `triode plan`, and `triode ctl apply`.

#include <nlohmann/json.hpp>

#include "triode/emu_core/files/safe_file.hpp"
#include "triode/emu_core/time/quantities.hpp"
#include "triode/tools/cli/commands.hpp"
#include "triode/tools/cli/tables.hpp"
#include "triode/tools/control/plan_change.hpp"
#include "triode/tools/plan/drawing.hpp"
#include "triode/tools/plan/plan_file.hpp"
#include "triode/tools/plan/plan_report.hpp"
#include "triode/tools/switch/outputs.hpp"

namespace triode {
namespace {

using planning::Algorithm;

std::vector<Algorithm> algorithms_of(const PlanArguments& arguments, const Scenario& scenario) {
  std::vector<Algorithm> chosen;
  chosen.reserve(algorithm_words.size());
  for (const std::string& word : arguments.algorithms) {
    chosen.push_back(
        parse_flag("--algorithm", word, [](auto text) { return choose(text, algorithm_words); }));
  }
  if (!arguments.compares && chosen.size() > 1)
    throw InputError{"--algorithm: give one, or add --compare"};
  if (!chosen.empty()) return chosen;
  const auto* own = std::get_if<Algorithm>(&scenario.planner.source);
  if (!arguments.compares) {
    if (own == nullptr && scenario.source.has("plan"))
      log_warning("the scenario's `plan` names no algorithm, so this plans anew with dina");
    return {own != nullptr ? *own : Algorithm::dina};
  }
  for (const Choice<Algorithm>& each : algorithm_words) chosen.push_back(each.value);
  return chosen;
}

void add_steps_from(const PlanFile& earlier, const Planned& planned, Report& report) {
  const Roles before = earlier.shared_roles_in(planned.scenario);
  const Roles after = planned.roles();
  std::set<JobId> unchanged;
  for (const auto& [id, roles] : before) {
    if (roles == after.at(id)) unchanged.insert(id);
  }
  report["removed"] = Report::array();
  for (const JobId id : earlier.jobs()) {
    if (!before.contains(id)) report["removed"].push_back(id.value());
  }
  report["steps"] =
      steps_report(Reconfiguration::between(planned.scenario, before, after, unchanged));
}

}  // namespace

int plan_command(const ScenarioArguments& source, const PlanArguments& arguments, Output output) {
  if (source.file.empty()) throw InputError{"name a scenario (see `triode plan --help`)"};
  const Scenario scenario = Scenario::load(source.file, source.overrides);
  scenario.require_a_job("to place operations, use `triode plan fibre`");
  const std::vector<Algorithm> algorithms = algorithms_of(arguments, scenario);
  if (arguments.compares) {
    return print_with_warnings(comparison_report(scenario, algorithms, arguments.simulates), output,
                               comparison_table);
  }

  FilesInUse files;
  files.add_input(source.file);
  files.add_inputs_of(scenario.source);
  if (arguments.earlier) files.add_input(*arguments.earlier);
  std::optional<PlanFile> earlier;
  std::optional<SafeFile> saved;
  std::optional<SafeFile> picture;
  if (arguments.earlier) earlier.emplace(*arguments.earlier);
  if (arguments.output) {
    files.add_output("-o", *arguments.output);
    saved.emplace(*arguments.output);
  }
  if (arguments.drawing) {
    require_drawable(*arguments.drawing);
    files.add_output("--draw", *arguments.drawing);
    picture.emplace(*arguments.drawing);
  }

  const Planned planned{scenario, algorithms.front()};
  Report report = plan_report(planned);
  if (earlier) add_steps_from(*earlier, planned, report);
  if (arguments.simulates) add_simulation(planned, report);
  if (picture) picture->write(drawing_of(planned, arguments.drawing.value_or("")));
  if (saved) saved->write(PlanFile::text_of(planned));
  if (saved) saved->commit();
  if (picture) picture->commit();
  return print_with_warnings(report, output, plan_table);
}

int plan_tree_command(const PlanArguments& arguments, Output output) {
  return print(steiner_report(arguments.graph, arguments.seed), output, steiner_table);
}

int plan_topology_command(const PlanArguments& arguments, Output output) {
  return print_with_warnings(topology_report(arguments.graph), output, topology_table);
}

int apply_command(const ControlArguments& arguments, Output output) {
  PlanChange change{.plan = arguments.plan,
                    .sockets = {arguments.sockets.begin(), arguments.sockets.end()},
                    .removes_jobs = arguments.removes_jobs};
  if (arguments.patience)
    change.patience = parse_flag("--patience", *arguments.patience, parse_duration);
  if (arguments.wait) change.wait = parse_flag("--wait", *arguments.wait, parse_duration);
  if (change.patience < std::chrono::milliseconds{10} ||
      std::max(change.patience, change.wait) > std::chrono::hours{24}) {
    throw InputError{"give a --patience of 10ms or more, and no time above 24h"};
  }
  return print_with_warnings(apply_plan(change), output, plan_change_table);
}

}  // namespace triode

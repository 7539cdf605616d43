#include "triode/tools/lab/demo.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "triode/tools/lab/live_run.hpp"
#include "triode/tools/sim/simulation.hpp"

namespace triode {
namespace {

// 350 values fill a packet of Ethernet's usual size.
Scenario scenario_of(const DemoPlan& plan, std::string_view policy) {
  const std::vector keys{fmt::format("iterations={}", plan.steps),
                         fmt::format("job.workers={}", plan.workers),
                         fmt::format("job.size={}", plan.size.bytes),
                         fmt::format("job.block={}", 350),
                         fmt::format("job.window={}", 512),
                         fmt::format("job.compute={}ns", plan.compute.count()),
                         fmt::format("job.policy={}", policy),
                         fmt::format("job.timeout={}ns", plan.timeout.count()),
                         fmt::format("job.stragglers.pattern={}", "periodic"),
                         fmt::format("job.stragglers.rank={}", plan.straggler),
                         fmt::format("job.stragglers.pause={}ns", plan.pause.count()),
                         fmt::format("job.stragglers.every={}", plan.pause_every)};
  return Scenario::read(Settings::load(std::nullopt, keys));
}

Report run_once(const std::filesystem::path& triode, const Scenario& scenario, bool& is_live) {
  const Roles roles = rack_roles(scenario);
  try {
    if (is_live) return run_in_lab(scenario, roles, {.triode = triode, .uses_libpcap = true});
  } catch (const NamespacesNotAllowed& refusal) {
    log_note(fmt::format("{}. So the demo runs in virtual time", refusal.what()));
    is_live = false;
  }
  return simulate(scenario, roles);
}

}  // namespace

Report run_demo(const std::filesystem::path& triode, const DemoPlan& plan) {
  Report report = new_report();
  report.update({{"live", true},
                 {"workers", plan.workers},
                 {"bytes", plan.size.bytes},
                 {"iterations", plan.steps},
                 {"compute_ms", reported_milliseconds(plan.compute)},
                 {"timeout_ms", reported_milliseconds(plan.timeout)},
                 {"straggler", plan.straggler},
                 {"pause_ms", reported_milliseconds(plan.pause)},
                 {"pause_every", plan.pause_every}});
  bool is_live = true;
  for (const std::string_view policy : {"wait", "timer", "adaptive"}) {
    log_note(fmt::format("running a switch and {} workers under `{}`", plan.workers, policy));
    const Report run = run_once(triode, scenario_of(plan, policy), is_live);
    if (run.contains("error")) {
      throw RunError{fmt::format("under `{}`, {}", policy, run.at("error").get<std::string>())};
    }
    report["runs"].push_back(run.at("jobs").at(0));
  }
  report["live"] = is_live;
  return report;
}

}  // namespace triode

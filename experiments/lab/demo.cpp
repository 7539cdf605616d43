#include "triode/experiments/lab/demo.hpp"

#include "triode/experiments/lab/live_run.hpp"
#include "triode/experiments/sim/simulation.hpp"

namespace triode {
namespace {

// 350 values fill a packet of Ethernet's usual size.
Scenario scenario_of(const DemoOptions& options, std::string_view policy) {
  const std::vector keys{fmt::format("iterations={}", options.steps),
                         fmt::format("job.workers={}", options.workers),
                         fmt::format("job.size={}", options.size.bytes),
                         fmt::format("job.block={}", 350),
                         fmt::format("job.window={}", 512),
                         fmt::format("job.compute={}ns", options.compute.count()),
                         fmt::format("job.micro_batches={}", options.micro_batches),
                         fmt::format("job.policy={}", policy),
                         fmt::format("job.timeout={}ns", options.timeout.count()),
                         fmt::format("job.stragglers.pattern={}", "periodic"),
                         fmt::format("job.stragglers.rank={}", options.straggler),
                         fmt::format("job.stragglers.pause={}ns", options.pause.count()),
                         fmt::format("job.stragglers.every={}", options.pause_every)};
  return Scenario::read(Settings::load(std::nullopt, keys));
}

ScenarioReport run_once(const std::filesystem::path& triode, const Scenario& scenario,
                        bool& is_live) {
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

DemoReport run_demo(const std::filesystem::path& triode, const DemoOptions& options) {
  DemoReport report{.workers = options.workers,
                    .bytes = options.size.bytes,
                    .iterations = options.steps,
                    .compute_ms = reported_milliseconds(options.compute),
                    .timeout_ms = reported_milliseconds(options.timeout),
                    .straggler = options.straggler,
                    .pause_ms = reported_milliseconds(options.pause),
                    .pause_every = options.pause_every};
  for (const std::string_view policy : {"wait", "timer", "adaptive", "share"}) {
    log_note(fmt::format("running a switch and {} workers under `{}`", options.workers, policy));
    const ScenarioReport run = run_once(triode, scenario_of(options, policy), report.live);
    if (run.error) throw RunError{fmt::format("under `{}`, {}", policy, *run.error)};
    report.runs.push_back(run.jobs.at(0));
  }
  return report;
}

}  // namespace triode

#include "triode/tools/lab/demo.hpp"

#include <fmt/core.h>

#include <deque>
#include <nlohmann/json.hpp>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/tools/lab/star.hpp"
#include "triode/tools/report/training_report.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

std::string exactly(Duration time) { return fmt::format("{}ns", time.count()); }

class Demo {
 public:
  Demo(const std::filesystem::path& triode, const DemoPlan& plan)
      : triode_{triode.string()}, plan_{plan}, star_{plan.workers, interruptions_} {}

  Report run(std::string_view policy) {
    Process box{switch_command(policy), interruptions_};
    box.await_log("ready", patience);
    std::deque<Process> workers;
    for (std::size_t rank = 0; rank < plan_.workers; ++rank)
      workers.emplace_back(worker_command(rank), interruptions_);

    Report by_rank = Report::array();
    const Duration longest_run = patience + (plan_.steps * (plan_.compute + plan_.pause));
    for (Process& worker : workers) by_rank.push_back(Report::parse(worker.finish(longest_run)));
    box.terminate();
    return summary(policy, by_rank, Report::parse(box.finish(patience)).at("jobs").at(0));
  }

 private:
  static constexpr Duration patience = 60s;

  [[nodiscard]] Command switch_command(std::string_view policy) const {
    Command command{.arguments = {triode_, "run", "--json",
                                  fmt::format("--set=switch.address={}", Star::switch_address),
                                  fmt::format("--set=job.workers={}", plan_.workers),
                                  fmt::format("--set=job.policy={}", policy),
                                  fmt::format("--set=job.timeout={}", exactly(plan_.timeout))},
                    .inside = star_.centre()};
    for (std::size_t index = 0; index < plan_.workers; ++index) {
      command.arguments.insert(command.arguments.end(),
                               {"-i", fmt::format("{}@{}", index + 1, Star::interface_to(index))});
    }
    return command;
  }

  [[nodiscard]] Command worker_command(std::size_t rank) const {
    return {
        .arguments = {triode_, "worker", "--json", fmt::format("--root={}", Star::switch_address),
                      fmt::format("--rank={}", rank), fmt::format("--size={}", plan_.size.bytes),
                      fmt::format("--iterations={}", plan_.steps),
                      fmt::format("--compute={}", exactly(plan_.compute)),
                      fmt::format("--pause={}",
                                  exactly(rank == plan_.straggler ? plan_.pause : 0s)),
                      fmt::format("--pause-every={}", plan_.pause_every)},
        .inside = star_.host(rank)};
  }

  // Times and sums come from the workers; who straggled is the switch's own finding.
  static Report summary(std::string_view policy, const Report& workers, const Report& job) {
    const Report& first = workers.at(0);
    std::vector<double> all_times;
    Report ranks = Report::array();
    bool verified = true;
    for (const Report& worker : workers) {
      const auto rank = worker.at("rank").get<std::size_t>();
      for (const Report& time : worker.at("each_iteration_ms"))
        all_times.push_back(time.get<double>());
      verified = verified && worker.at("verified").get<bool>() &&
                 worker.at("digest") == first.at("digest");
      ranks.push_back({{"rank", rank},
                       {"iteration_ms", worker.at("iteration_ms")},
                       {"contribution", first.at("ranks").at(rank).at("contribution")},
                       {"iterations_sat_out", worker.at("iterations_sat_out")},
                       {"straggled_calls", job.at("ranks").at(rank).at("straggled_calls")}});
    }
    return {{"policy", policy},
            {"iteration_ms", time_summary(std::move(all_times))},
            {"contribution", first.at("contribution")},
            {"degraded_blocks", first.at("degraded_blocks")},
            {"verified", verified},
            {"stragglers", job.at("stragglers")},
            {"ranks", ranks}};
  }

  std::string triode_;
  DemoPlan plan_;
  Interruptions interruptions_;
  Star star_;
};

}  // namespace

Report run_demo(const std::filesystem::path& triode, const DemoPlan& plan) {
  gain_network_privilege();
  Demo demo{triode, plan};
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
  for (const std::string_view policy : {"wait", "timer", "adaptive"}) {
    log_note(fmt::format("running a switch and {} workers under `{}`", plan.workers, policy));
    const Report run = demo.run(policy);
    if (!run.at("verified").get<bool>())
      report["error"] = fmt::format("the workers' results differ under `{}`", policy);
    report["runs"].push_back(run);
  }
  return report;
}

}  // namespace triode

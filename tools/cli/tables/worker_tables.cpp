// The tables of `triode worker` and `triode demo`.

#include "triode/tools/cli/tables/tables.hpp"

namespace triode {
namespace {

std::string stragglers_in(const JobReport& run) {
  std::vector<std::string> found;
  for (const Rank rank : run.stragglers) {
    const RankReport& own = run.ranks.at(rank.value());
    const char* verb = own.contribution < 1 ? "left out of" : "late for";
    found.push_back(fmt::format("rank {}, {} {} step{}", rank.value(),
                                run.sharing ? "relieved in" : verb, own.straggled_calls,
                                own.straggled_calls == 1 ? "" : "s"));
  }
  return found.empty() ? "nobody" : fmt::format("{}", fmt::join(found, "; "));
}

}  // namespace

std::string worker_table(const TrainingReport& report) {
  const auto [mean, p50, p99] = report.iteration_ms;
  return aligned(
      {{"rank", fmt::format("{} of {} in job {}", report.rank, report.workers, report.job)},
       {"tensor", fmt::format("{} bytes, {} values a block, window {}", report.bytes, report.block,
                              report.window)},
       {"iterations", fmt::format("{}, sat out {}", report.iterations, report.iterations_sat_out)},
       {"iteration ms", fmt::format("mean {}, p50 {}, p99 {}", mean, p50, p99)},
       {"gradients kept", percent(report.contribution)},
       {"verified", cell(report.verified)}});
}

std::string demo_table(const DemoReport& report) {
  const std::string setting = fmt::format(
      "{} workers all-reduce {:g} MB in each of {} steps, after {} ms of emulated compute.\n"
      "Rank {} pauses for {} ms once in {} steps. The time-out is {} ms.\n\n",
      report.workers, static_cast<double>(report.bytes) / 1e6, report.iterations, report.compute_ms,
      report.straggler, report.pause_ms, report.pause_every, report.timeout_ms);
  const auto step_time = [](const JobReport& run) {
    return run.iteration_ms.value_or(TimeSummary{}).mean;
  };
  std::vector<Row> rows{{"policy", "step time", "speed-up", "gradients kept", "full batch",
                         "results", "who straggled"}};
  for (const JobReport& run : report.runs) {
    rows.push_back({run.policy, fmt::format("{:.1f} ms", step_time(run)),
                    fmt::format("{:.2f}x", step_time(report.runs.front()) / step_time(run)),
                    percent(run.contribution),
                    fmt::format("{:.1f} ms", run.full_batch_ms.value_or(0)),
                    run.verified ? "verified" : "WRONG", stragglers_in(run)});
  }
  return setting + aligned(rows) +
         (report.live ? "" : "\nThis ran in virtual time, with no real network.\n");
}

}  // namespace triode

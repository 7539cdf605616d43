#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "triode/tools/cli/cells.hpp"
#include "triode/tools/cli/tables.hpp"

namespace triode {
namespace {

std::string stragglers_in(const Report& run) {
  std::vector<std::string> found;
  for (const Report& rank : run.at("stragglers")) {
    const Report& record = run.at("ranks").at(rank.get<std::size_t>());
    const auto steps = record.at("straggled_calls").get<std::size_t>();
    const char* how = record.at("contribution").get<double>() < 1 ? "left out of" : "late for";
    found.push_back(
        fmt::format("rank {}, {} {} step{}", text(rank), how, steps, steps == 1 ? "" : "s"));
  }
  return found.empty() ? "nobody" : fmt::format("{}", fmt::join(found, "; "));
}

}  // namespace

std::string worker_table(const Report& report) {
  const Report& times = report.at("iteration_ms");
  return aligned(
      {{"rank", fmt::format("{} of {} in job {}", text(report.at("rank")),
                            text(report.at("workers")), text(report.at("job")))},
       {"tensor", fmt::format("{} bytes, {} values a block, window {}", text(report.at("bytes")),
                              text(report.at("block")), text(report.at("window")))},
       {"iterations", fmt::format("{}, sat out {}", text(report.at("iterations")),
                                  text(report.at("iterations_sat_out")))},
       {"iteration ms", fmt::format("mean {}, p50 {}, p99 {}", text(times.at("mean")),
                                    text(times.at("p50")), text(times.at("p99")))},
       {"gradients kept", percent(report.at("contribution"))},
       {"verified", text(report.at("verified"))}});
}

std::string demo_table(const Report& report) {
  const std::string setting = fmt::format(
      "{} workers all-reduce {:g} MB in each of {} steps, after {} ms of emulated compute.\n"
      "Rank {} pauses for {} ms once in {} steps. The time-out is {} ms.\n\n",
      text(report.at("workers")), report.at("bytes").get<double>() / 1e6,
      text(report.at("iterations")), text(report.at("compute_ms")), text(report.at("straggler")),
      text(report.at("pause_ms")), text(report.at("pause_every")), text(report.at("timeout_ms")));
  const auto step_time = [](const Report& run) {
    return run.at("iteration_ms").at("mean").get<double>();
  };

  std::vector<Row> rows{
      {"policy", "step time", "speed-up", "gradients kept", "results", "who straggled"}};
  for (const Report& run : report.at("runs")) {
    rows.push_back({text(run.at("policy")), fmt::format("{:.1f} ms", step_time(run)),
                    fmt::format("{:.2f}x", step_time(report.at("runs").front()) / step_time(run)),
                    percent(run.at("contribution")),
                    run.at("verified").get<bool>() ? "verified" : "WRONG", stragglers_in(run)});
  }
  const bool is_live = report.at("live");
  return setting + aligned(rows) +
         (is_live ? "" : "\nThis ran in virtual time, with no real network.\n");
}

}  // namespace triode

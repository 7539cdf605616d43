#include "triode/tools/cli/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <vector>

namespace triode {
namespace {

using Row = std::vector<std::string>;

std::string aligned(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string lines;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i)
      lines += fmt::format("{:<{}}  ", row[i], widths[i]);
    lines += row.back() + '\n';
  }
  return lines;
}

std::string text(const Report& value) {
  if (value.is_string()) return value.get<std::string>();
  return value.is_number_float() ? fmt::format("{}", value.get<double>()) : value.dump();
}

std::string percent(const Report& share) {
  return share.is_null() ? "-" : fmt::format("{:.1f}%", 100 * share.get<double>());
}

std::string drops(const Report& by_reason) {
  std::uint64_t total = 0;
  std::vector<std::string> reasons;
  for (const auto& [reason, count] : by_reason.items()) {
    total += count.get<std::uint64_t>();
    reasons.push_back(fmt::format("{} {}", reason, text(count)));
  }
  return total == 0 ? "0" : fmt::format("{} ({})", total, fmt::join(reasons, ", "));
}

std::string job_table(const Report& job) {
  std::string lines = fmt::format(
      "\njob {} ({}): {} blocks, {} degraded, {} overflowed, {} discarded, {} still open\n",
      text(job.at("id")), text(job.at("policy")), text(job.at("blocks")),
      text(job.at("degraded_blocks")), text(job.at("overflowed_blocks")),
      text(job.at("discarded_blocks")), text(job.at("open_blocks")));
  if (const Report& spread = job.at("spread_ms"); !spread.at("p50").is_null()) {
    lines +=
        fmt::format("spread between workers: p50 {} ms, p99 {} ms, against a time-out of {} ms\n",
                    text(spread.at("p50")), text(spread.at("p99")), text(job.at("timeout_ms")));
  }
  std::vector<Row> rows{
      {"rank", "health", "kept", "calls straggled", "blocks missed", "blocks late"}};
  for (const Report& rank : job.at("ranks")) {
    rows.push_back({text(rank.at("rank")), text(rank.at("health")),
                    percent(rank.at("contribution")), text(rank.at("straggled_calls")),
                    text(rank.at("missed_blocks")), text(rank.at("late_blocks"))});
  }
  return lines + aligned(rows);
}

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

std::string switch_table(const Report& report) {
  std::string lines = aligned({{"frames in", text(report.at("frames_in"))},
                               {"  forwarded", text(report.at("forwarded"))},
                               {"  consumed", text(report.at("consumed"))},
                               {"  dropped", drops(report.at("dropped"))},
                               {"frames out", text(report.at("frames_out"))}});
  std::vector<Row> rows{{"port", "source", "in", "out", "lost in kernel", "not sent"}};
  for (const Report& port : report.at("ports")) {
    rows.push_back({text(port.at("port")), text(port.at("source")), text(port.at("frames_in")),
                    text(port.at("frames_out")), text(port.at("kernel_drops")),
                    drops(port.at("dropped_out"))});
  }
  lines += '\n' + aligned(rows);
  for (const Report& job : report.at("jobs")) lines += job_table(job);
  return lines;
}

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
  return setting + aligned(rows);
}

}  // namespace triode

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "triode/tools/cli/cells.hpp"
#include "triode/tools/cli/tables.hpp"

namespace triode {
namespace {

std::string drops(const Report& by_reason) {
  std::uint64_t total = 0;
  std::vector<std::string> reasons;
  for (const auto& [reason, count] : by_reason.items()) {
    total += count.get<std::uint64_t>();
    reasons.push_back(fmt::format("{} {}", reason, text(count)));
  }
  return total == 0 ? "0" : fmt::format("{} ({})", total, fmt::join(reasons, ", "));
}

std::string root_table(const Report& job) {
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
      {"rank", "health", "kept", "calls straggled", "sat out", "blocks missed", "blocks late"}};
  for (const Report& rank : job.at("ranks")) {
    rows.push_back({text(rank.at("rank")), text(rank.at("health")),
                    percent(rank.at("contribution")), text(rank.at("straggled_calls")),
                    text(rank.at("sat_out_calls")), text(rank.at("missed_blocks")),
                    text(rank.at("late_blocks"))});
  }
  return lines + aligned(rows);
}

// A row for each object, with a cell for each key.
std::string listed(const Report& objects, const Row& headings, const Row& keys) {
  std::vector<Row> rows{headings};
  for (const Report& object : objects) {
    Row& row = rows.emplace_back();
    for (const std::string& key : keys) row.push_back(text(object.at(key)));
  }
  return aligned(rows);
}

std::string timing_table(const Report& use) {
  const Report& threads = use.at("threads");
  std::vector<Row> rows{{"chip", "count", "in use", "busiest"},
                        {"threads", text(threads.at("count")), percent(threads.at("utilisation")),
                         fmt::format("{} at once", text(threads.at("peak")))}};
  for (const auto& [key, name] : {std::pair{"processing_engines", "processing engines"},
                                  {"rmw_engines", "read-modify-write engines"},
                                  {"packet_buffer_banks", "packet buffer banks"}}) {
    const Report& engines = use.at(key);
    rows.push_back({name, text(engines.at("count")), percent(engines.at("utilisation")),
                    percent(engines.at("busiest"))});
  }
  std::string lines = fmt::format("\n{}{} XTXNs in {} us; at most {} packets waited for a thread\n",
                                  aligned(rows), text(use.at("xtxns")), text(use.at("span_us")),
                                  text(use.at("peak_waiting_packets")));
  if (const Report& latency = use.at("latency_us"); !latency.at("mean").is_null()) {
    lines += fmt::format("latency, us: mean {}, p50 {}, p90 {}, p99 {}, max {}\n",
                         text(latency.at("mean")), text(latency.at("p50")), text(latency.at("p90")),
                         text(latency.at("p99")), text(latency.at("max")));
  }
  return lines;
}

std::string partials_table(const Report& report) {
  std::string copiers;
  if (report.at("copiers").size() > report.at("partials").size()) {
    copiers = '\n' + listed(report.at("copiers"), {"copier of job", "feeder", "results"},
                            {"id", "feeder", "results"});
  }
  if (report.at("partials").empty()) return copiers;
  return copiers + '\n' +
         listed(report.at("partials"),
                {"partial of job", "parent", "slots", "summed", "passed up", "parts", "flushed",
                 "results"},
                {"id", "parent", "slots", "summed", "passed", "parts", "flushed", "results"});
}

std::string exploration_table(const Report& report) {
  const Report& exploration = report.at("explore");
  const Report& first = exploration.at("first_difference");
  if (first.is_null()) {
    return fmt::format(
        "\nno difference under {} seeds, in counters or frames; tables are not compared\n",
        text(exploration.at("seeds_tried")));
  }
  std::string lines = fmt::format("\nseed {} differs from the run above, which has no shuffle:\n",
                                  text(first.at("seed")));
  for (const Report& difference : first.at("differences")) lines += "  " + text(difference) + '\n';
  if (std::ranges::any_of(report.at("jobs"),
                          [](const Report& job) { return job.at("values") == "float32"; })) {
    lines += "a sum of floats depends on the order of its terms, so this may be only rounding\n";
  }
  return lines + "repeat it with:\n  " + text(first.at("command")) + '\n';
}

}  // namespace

std::string counters_table(const Report& report) {
  std::vector<Row> ledger{{"frames in", text(report.at("frames_in"))},
                          {"  forwarded", text(report.at("forwarded"))},
                          {"  consumed", text(report.at("consumed"))},
                          {"  dropped", drops(report.at("dropped"))},
                          {"frames out", text(report.at("frames_out"))}};
  for (const auto& [key, name] : {std::pair{"cut_frames", "snapped short"},
                                  {"filtered_frames", "filtered out"},
                                  {"unstamped_frames", "with no timestamp"},
                                  {"backward_frames", "out of time order"}}) {
    if (report.contains(key) && report.at(key) > 0) ledger.push_back({name, text(report.at(key))});
  }
  if (report.at("timer_ticks") > 0) {
    ledger.push_back(
        {"timer ticks", fmt::format("{}, and {} skipped", text(report.at("timer_ticks")),
                                    text(report.at("skipped_ticks")))});
  }
  if (const Report& failed = report.at("failed_ticks"); !failed.empty()) {
    ledger.push_back({"failed ticks", drops(failed)});
  }
  std::string lines = aligned(ledger);
  std::vector<Row> rows{{"port", "source", "in", "out", "lost in kernel", "not sent"}};
  for (const Report& port : report.at("ports")) {
    const std::string io = port.value("io", "");
    const std::string source = text(port.at("source")) + (io.empty() ? "" : " (" + io + ")");
    rows.push_back({text(port.at("port")), source, text(port.at("frames_in")),
                    text(port.at("frames_out")), text(port.at("kernel_drops")),
                    drops(port.at("dropped_out"))});
  }
  lines += '\n' + aligned(rows);

  rows = {{"counter", "value"}};
  for (const auto& [name, value] : report.at("counters").items())
    rows.push_back({name, text(value)});
  return rows.size() > 1 ? lines + '\n' + aligned(rows) : lines;
}

std::string switch_table(const Report& report) {
  std::string lines = counters_table(report);
  for (const Report& job : report.at("jobs")) lines += root_table(job);
  lines += partials_table(report);
  if (report.contains("chip")) lines += timing_table(report.at("chip"));
  if (report.contains("explore")) lines += exploration_table(report);
  return lines;
}

std::string tables_table(const Report& report) {
  return listed(report.at("tables"), {"table", "kind", "slots", "in use", "bytes", "memory"},
                {"name", "kind", "capacity", "in_use", "bytes", "memory"});
}

std::string entries_table(const Report& report) {
  return listed(report.at("entries"), {report.at("kind") == "hash" ? "key" : "slot", "value"},
                {"key", "value"});
}

std::string jobs_table(const Report& report) {
  return listed(report.at("jobs"),
                {"job", "workers", "format", "policy", "time-out, ms", "quorum", "block", "window",
                 "runs", "blocks", "degraded", "open"},
                {"id", "workers", "format", "policy", "timeout_ms", "quorum", "block", "window",
                 "runs", "blocks", "degraded_blocks", "open_blocks"}) +
         partials_table(report);
}

std::string health_table(const Report& report) {
  std::string lines;
  for (const Report& job : report.at("jobs")) lines += root_table(job);
  return lines.empty() ? "no jobs\n" : lines.substr(1);
}

std::string job_change_table(const Report& report) {
  const std::string outcome = report.at("outcome");
  return fmt::format("job {} {}{}\n", text(report.at("job")), outcome,
                     outcome == "replaced" ? "; start its workers again" : "");
}

}  // namespace triode

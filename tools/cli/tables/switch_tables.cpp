// The tables of `triode run`, `triode replay` and `triode ctl`.

#include "triode/tools/cli/tables/tables.hpp"

namespace triode {
namespace {

std::string drops(const DropCounts::ByReason& by_reason) {
  std::uint64_t total = 0;
  std::vector<std::string> reasons;
  for (const auto& [reason, count] : by_reason) {
    total += count;
    reasons.push_back(fmt::format("{} {}", reason, count));
  }
  return total == 0 ? "0" : fmt::format("{} ({})", total, fmt::join(reasons, ", "));
}

std::string timing_table(const ChipReport& use) {
  std::vector<Row> rows{{"chip", "count", "in use", "busiest"},
                        {"threads", cell(use.threads.count), percent(use.threads.utilisation),
                         fmt::format("{} at once", use.threads.peak)}};
  for (const auto& [name, engines] : {std::pair{"processing engines", use.processing_engines},
                                      {"read-modify-write engines", use.rmw_engines},
                                      {"packet buffer banks", use.packet_buffer_banks}}) {
    rows.push_back(
        {name, cell(engines.count), percent(engines.utilisation), percent(engines.busiest)});
  }
  std::string lines =
      fmt::format("\n{}{} XTXNs in {} us; at most {} packets waited for a thread\n", aligned(rows),
                  use.xtxns, cell(use.span_us), use.peak_waiting_packets);
  if (const auto& [mean, p50, p90, p99, max] = use.latency_us; mean) {
    lines += fmt::format("latency, us: mean {}, p50 {}, p90 {}, p99 {}, max {}\n", cell(mean),
                         cell(p50), cell(p90), cell(p99), cell(max));
  }
  return lines;
}

std::string exploration_table(const ExploreReport& report, const ProgramReports& programs) {
  if (!report.first_difference) {
    return fmt::format(
        "\nno difference under {} seeds, in counters or frames; tables are not compared\n",
        report.seeds_tried);
  }
  const auto& [seed, differences, command] = *report.first_difference;
  std::string lines =
      fmt::format("\nseed {} differs from the run above, which has no shuffle:\n", seed);
  for (const std::string& difference : differences) lines += "  " + difference + '\n';
  for (const auto& part : programs.parts) lines += part->harmless_differences();
  return lines + "repeat it with:\n  " + command + '\n';
}

}  // namespace

std::string counters_table(const SwitchReport& report) {
  std::vector<Row> ledger{{"frames in", cell(report.frames_in)},
                          {"  forwarded", cell(report.forwarded)},
                          {"  consumed", cell(report.consumed)},
                          {"  dropped", drops(report.dropped)},
                          {"frames out", cell(report.frames_out)}};
  const InputReport input = report.input.value_or(InputReport{});
  for (const auto& [name, count] : {std::pair{"snapped short", input.cut_frames},
                                    {"filtered out", input.filtered_frames},
                                    {"with no timestamp", input.unstamped_frames},
                                    {"out of time order", input.backward_frames}}) {
    if (count > 0) ledger.push_back({name, cell(count)});
  }
  if (report.timer_ticks > 0) {
    ledger.push_back({"timer ticks",
                      fmt::format("{}, and {} skipped", report.timer_ticks, report.skipped_ticks)});
  }
  if (!report.failed_ticks.empty()) ledger.push_back({"failed ticks", drops(report.failed_ticks)});

  if (const auto& sent = report.controller) {
    ledger.push_back({"to the controller", fmt::format("{} taken, {} waiting, {} dropped",
                                                       sent->taken, sent->waiting, sent->dropped)});
  }

  std::vector<Row> ports{{"port", "source", "in", "out", "lost in kernel", "not sent"}};
  for (const PortReport& port : report.ports) {
    const std::string note = port.state == PortState::removed ? "removed" : port.io.value_or("");
    ports.push_back(cells(port.port, port.source + (note.empty() ? "" : " (" + note + ")"),
                          port.frames_in, port.frames_out, port.kernel_drops,
                          drops(port.dropped_out)));
  }
  std::vector<Row> counters{{"counter", "value"}};
  for (const auto& [name, value] : report.counters) counters.push_back(cells(name, value));
  return aligned(ledger) + '\n' + aligned(ports) +
         (report.counters.empty() ? "" : '\n' + aligned(counters));
}

std::string switch_table(const SwitchReport& report) {
  std::string lines = counters_table(report);
  for (const auto& part : report.programs.parts) lines += part->table();
  if (report.chip) lines += timing_table(*report.chip);
  if (report.explore) lines += exploration_table(*report.explore, report.programs);
  return lines;
}

std::string tables_table(const TablesReport& report) {
  std::vector<Row> rows{{"table", "kind", "slots", "in use", "bytes", "memory", "writable"}};
  for (const TableSummary& each : report.tables)
    rows.push_back(cells(each.name, each.kind, each.capacity, each.in_use, each.bytes, each.memory,
                         each.writable));
  return aligned(rows);
}

std::string entries_table(const TablePage& report) {
  std::vector<Row> rows{{report.table && report.table->kind == "hash" ? "key" : "slot", "value"}};
  for (const auto& [key, value] : report.entries)
    rows.push_back({scalar_text(key), scalar_text(value)});
  return aligned(rows);
}

std::string jobs_table(const JobsReport& report) {
  std::vector<Row> rows{{"job", "workers", "format", "policy", "time-out, ms", "quorum", "block",
                         "window", "runs", "blocks", "degraded", "open"}};
  for (const RootReport& job : report.jobs) {
    rows.push_back(cells(job.id, job.workers, job.format, job.policy, job.timeout_ms, job.quorum,
                         job.block, job.window, job.runs, job.blocks, job.degraded_blocks,
                         job.open_blocks));
  }
  return aligned(rows) + relays_table(report);
}

std::string health_table(const JobsReport& report) {
  return report.jobs.empty() ? "no jobs\n" : roots_table(report).substr(1);
}

std::string job_change_table(const JobChange& report) {
  return fmt::format("job {} {}{}\n", cell(report.job), report.outcome,
                     report.outcome == "replaced" ? "; start its workers again" : "");
}

}  // namespace triode

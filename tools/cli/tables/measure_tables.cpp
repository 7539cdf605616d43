// The tables of the numbers that a user's apps, programs and policies record.

#include "triode/tools/cli/tables/tables.hpp"

namespace triode {

std::string measures_table(const MeasuresReport& measures) {
  std::vector<Row> rows;
  for (const auto& [name, count] : measures.counts) rows.push_back({name, cell(count)});
  for (const auto& [name, value] : measures.values)
    rows.push_back({name, fmt::format("{:.6g}", value)});
  for (const auto& [name, all] : measures.distributions) {
    rows.push_back({name, fmt::format("mean {:.6g}, p50 {:.6g}, p99 {:.6g}, of {}", all.mean,
                                      all.p50, all.p99, all.count)});
  }
  return rows.empty() ? "" : aligned(rows);
}

std::string apps_table(const ScenarioReport& report) {
  std::string lines;
  for (const AppReport& app : report.apps) {
    const std::string where =
        app.hosts.size() == 1 ? app.hosts.front().host : fmt::format("{} hosts", app.hosts.size());
    const char* unfinished =
        app.background ? "ran in the background" : "had not finished when the run ended";
    lines += fmt::format(
        "app '{}' on {}: {}\n{}\n", app.name, where,
        app.finished_ms ? fmt::format("finished after {:.6g} ms", *app.finished_ms) : unfinished,
        measures_table(app.measures.value_or(MeasuresReport{})));
  }
  return lines;
}

// Summed over the switches that run each program.
std::string programs_table(const ScenarioReport& report) {
  std::map<std::string, MeasuresReport> by_program;
  for (const auto& each : report.switches) {
    for (const auto& [name, count] : each.counters) by_program[each.program].counts[name] += count;
  }
  std::string lines;
  for (const auto& [program, counters] : by_program)
    lines += fmt::format("counters of the program '{}':\n{}\n", program, measures_table(counters));
  return lines;
}

std::string live_app_table(const LiveAppReport& report) {
  return fmt::format(
      "app '{}': {}\n{}", report.name,
      report.finished_ms ? fmt::format("finished after {:.6g} ms", *report.finished_ms) : "stopped",
      measures_table(report.measures.value_or(MeasuresReport{})));
}

}  // namespace triode

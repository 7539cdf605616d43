#include "triode/tools/control/metrics.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <nlohmann/json.hpp>

#include "triode/tools/report/switch_report.hpp"
#include "triode/tools/report/tables_report.hpp"

namespace triode {
namespace {

// A metric, and the key of the report that it shows. By Prometheus's custom, the name of one that
// only grows ends in _total.
struct Metric {
  std::string_view key;
  std::string_view name;
  std::string_view help;
  std::string_view label;  // if the key holds an object: what its members are called
};

constexpr auto switch_metrics = std::to_array<Metric>({
    {"frames_in", "frames_in_total", "Frames that entered the switch."},
    {"forwarded", "frames_forwarded_total", "Frames that were forwarded."},
    {"consumed", "frames_consumed_total", "Frames that were meant for the switch."},
    {"dropped", "frames_dropped_total", "Frames that were dropped.", "reason"},
    {"frames_out", "frames_out_total", "Frames that left, with copies and new ones."},
    {"timer_ticks", "timer_ticks_total", "Timer threads that started."},
    {"skipped_ticks", "timer_skipped_ticks_total", "Ticks that were missed."},
    {"failed_ticks", "timer_failed_ticks_total", "Ticks that were cut short.", "reason"},
    {"counters", "program_events_total", "The program's own counters.", "name"},
});

constexpr auto port_metrics = std::to_array<Metric>({
    {"frames_in", "port_frames_in_total", "Frames that came in by the port."},
    {"frames_out", "port_frames_out_total", "Frames that left by the port."},
    {"dropped_out", "port_frames_unsent_total", "Frames that the port could not send.", "reason"},
    {"kernel_drops", "port_kernel_drops_total", "Frames lost before the switch saw them."},
});

constexpr auto table_metrics = std::to_array<Metric>({
    {"capacity", "table_slots", "Slots in the table."},
    {"in_use", "table_slots_in_use", "Slots of the table that are in use."},
});

constexpr auto job_metrics = std::to_array<Metric>({
    {"workers", "job_workers", "Workers in the job."},
    {"runs", "job_runs_total", "Times that a set of workers has joined."},
    {"blocks", "job_blocks_total", "Results made."},
    {"degraded_blocks", "job_degraded_blocks_total", "Results that lack a worker."},
    {"aged_blocks", "job_aged_blocks_total", "Results that a timer thread closed."},
    {"overflowed_blocks", "job_overflowed_blocks_total", "Results with a saturated sum."},
    {"discarded_blocks", "job_discarded_blocks_total", "Blocks given up with no result."},
    {"results_repeated", "job_results_repeated_total", "Results that were sent again."},
    {"open_blocks", "job_open_blocks", "Blocks that wait for a worker."},
    {"contribution", "job_contribution_ratio", "Share of all values that reached a result."},
});

constexpr auto worker_metrics = std::to_array<Metric>({
    {"health", "worker_health", "1 for the worker's present condition.", "condition"},
    {"contribution", "worker_contribution_ratio", "Share of its values that reached a result."},
    {"straggled_calls", "worker_straggled_calls_total", "All-reduces in which it straggled."},
    {"sat_out_calls", "worker_sat_out_calls_total", "All-reduces of which no block holds it."},
    {"missed_blocks", "worker_missed_blocks_total", "Results that lack it."},
    {"late_blocks", "worker_late_blocks_total", "Blocks that it reached late."},
});

using Labels = std::vector<std::string>;

Labels with(Labels labels, std::string_view name, const Report& value) {
  std::string escaped;
  for (const char letter : value.is_string() ? value.get<std::string>() : value.dump()) {
    if (letter == '\\' || letter == '"' || letter == '\n') escaped += '\\';
    escaped += letter == '\n' ? 'n' : letter;
  }
  labels.push_back(fmt::format("{}=\"{}\"", name, escaped));
  return labels;
}

// The format wants each metric's samples together.
class Exposition {
 public:
  void add(std::span<const Metric> metrics, const Report& object, const Labels& labels) {
    for (const Metric& metric : metrics) {
      const Report& value = object.at(std::string{metric.key});
      if (value.is_number()) add_sample(metric, labels, value);
      if (!value.is_object()) continue;
      for (const auto& [member, number] : value.items()) {
        add_sample(metric, with(labels, metric.label, member), number);
      }
    }
  }

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const auto& [name, family] : families_) all += family;
    return all;
  }

 private:
  void add_sample(const Metric& metric, const Labels& labels, const Report& number) {
    std::string& family = families_[metric.name];
    if (family.empty()) {
      family = fmt::format("# HELP triode_{0} {1}\n# TYPE triode_{0} {2}\n", metric.name,
                           metric.help, metric.name.ends_with("_total") ? "counter" : "gauge");
    }
    family += fmt::format("triode_{}", metric.name);
    if (!labels.empty()) family += fmt::format("{{{}}}", fmt::join(labels, ","));
    family += fmt::format(" {}\n", number.dump());
  }

  std::map<std::string_view, std::string> families_;
};

std::string response(std::string_view status, std::string_view body) {
  return fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
      "Content-Length: {}\r\nConnection: close\r\n\r\n{}",
      status, body.size(), body);
}

}  // namespace

std::string metrics_text(const Appliance& appliance) {
  Report whole = switch_report(appliance);
  whole["tables"] = tables_report(appliance.core().catalogue());
  Report report = Report::parse(to_json_text(whole));  // which mends names that are not UTF-8

  Exposition exposition;
  exposition.add(switch_metrics, report, {});
  for (const Report& port : report.at("ports")) {
    exposition.add(port_metrics, port,
                   with(with({}, "port", port.at("port")), "interface", port.at("source")));
  }
  for (const Report& table : report.at("tables")) {
    exposition.add(table_metrics, table, with({}, "table", table.at("name")));
  }
  for (Report& job : report.at("jobs")) {
    // Prometheus keeps the label `job` for itself.
    const Labels labels = with({}, "job_id", job.at("id"));
    exposition.add(job_metrics, job, labels);
    for (Report& rank : job.at("ranks")) {
      const std::string condition = rank.at("health");
      rank["health"] = {{"healthy", 0}, {"temporary", 0}, {"permanent", 0}};
      rank["health"][condition] = 1;
      exposition.add(worker_metrics, rank, with(labels, "rank", rank.at("rank")));
    }
  }
  return exposition.text();
}

std::optional<std::string> answer_scrape(std::string_view request,
                                         const std::function<std::string()>& metrics) {
  if (request.find("\n\r\n") == std::string_view::npos &&
      request.find("\n\n") == std::string_view::npos) {
    return std::nullopt;
  }
  if (request.starts_with("GET /metrics ") || request.starts_with("GET /metrics?")) {
    return response("200 OK", metrics());
  }
  return response(request.starts_with("GET ") ? "404 Not Found" : "501 Not Implemented",
                  "Triode answers only GET /metrics\n");
}

}  // namespace triode

#include "triode/node/live/switch_metrics.hpp"

#include "triode/node/switch/switch_report.hpp"
#include "triode/platform/formats/text_table.hpp"

namespace triode {
namespace {

std::string metrics_of(const SwitchNode& node) {
  const SwitchReport now = SwitchReport::of(node);
  Metrics metrics;
  Metrics::Labels labels;
  const auto add = [&](const char* name, const char* help, std::uint64_t value) {
    metrics.add(name, help, labels, value);
  };
  const auto add_drops = [&](const char* name, const char* help, const auto& by_reason) {
    metrics.add_each(name, help, labels, "reason", by_reason);
  };
  add("frames_in_total", "Frames that entered the switch.", now.frames_in);
  add("frames_forwarded_total", "Frames that were forwarded.", now.forwarded);
  add("frames_consumed_total", "Frames that were meant for the switch.", now.consumed);
  add_drops("frames_dropped_total", "Frames that were dropped.", now.dropped);
  add("frames_out_total", "Frames that left, with copies and new ones.", now.frames_out);
  add("timer_ticks_total", "Timer threads that started.", now.timer_ticks);
  add("timer_skipped_ticks_total", "Ticks that were missed.", now.skipped_ticks);
  add_drops("timer_failed_ticks_total", "Ticks that were cut short.", now.failed_ticks);
  metrics.add_each("program_events_total", "The program's own counters.", {}, "name", now.counters);
  for (const PortReport& port : now.ports) {
    labels = {{"port", cell(port.port)}, {"interface", port.source}};
    add("port_frames_in_total", "Frames that came in by the port.", port.frames_in);
    add("port_frames_out_total", "Frames that left by the port.", port.frames_out);
    add_drops("port_frames_unsent_total", "Frames that the port could not send.", port.dropped_out);
    add("port_kernel_drops_total", "Frames lost before the switch saw them.", port.kernel_drops);
  }
  for (const auto& [name, table] : node.core().registry().tables()) {
    labels = {{"table", name}};
    add("table_slots", "Slots in the table.", table->capacity());
    add("table_slots_in_use", "Slots of the table that are in use.", table->in_use());
  }
  for (const auto& part : now.programs.parts) part->add_metrics(metrics);
  return metrics.text();
}

std::string response(std::string_view status, std::string_view body) {
  return fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
      "Content-Length: {}\r\nConnection: close\r\n\r\n{}",
      status, body.size(), body);
}

}  // namespace

std::optional<std::string> answer_scrape(std::string_view request, const SwitchNode& node) {
  if (request.find("\n\r\n") == std::string_view::npos &&
      request.find("\n\n") == std::string_view::npos) {
    return std::nullopt;
  }
  if (request.starts_with("GET /metrics ") || request.starts_with("GET /metrics?")) {
    return response("200 OK", metrics_of(node));
  }
  return response(request.starts_with("GET ") ? "404 Not Found" : "501 Not Implemented",
                  "Triode answers only GET /metrics\n");
}

}  // namespace triode

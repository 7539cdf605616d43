#include "triode/tools/switch/live.hpp"

#include <fmt/format.h>

#include <deque>
#include <nlohmann/json.hpp>
#include <set>

#include "triode/chip/control/request_server.hpp"
#include "triode/chip/control/sockets.hpp"
#include "triode/pcap_io/live_port.hpp"
#include "triode/tools/control/metrics.hpp"
#include "triode/tools/control/requests.hpp"
#include "triode/tools/report/switch_report.hpp"
#include "triode/tools/report/trace_file.hpp"
#include "triode/tools/switch/outputs.hpp"

namespace triode {
namespace {

std::vector<std::string> distinct_interfaces(std::span<const PortSpec> ports) {
  std::set<Port> numbers;
  std::vector<std::string> names;
  for (const auto& [port, name] : ports) {
    if (!numbers.insert(port).second || std::ranges::find(names, name) != names.end()) {
      throw InputError{
          fmt::format("-i {}@{}: that port or interface is in use already; name each once",
                      port.value(), name)};
    }
    names.push_back(name);
  }
  return names;
}

}  // namespace

Report run_live(const SwitchConfig& config, const LivePlan& plan) {
  const std::vector<std::string> interfaces = distinct_interfaces(plan.ports);
  std::optional<TraceFile> trace;
  if (plan.trace) {
    FilesInUse{config}.add_output("--trace", *plan.trace);
    trace.emplace(*plan.trace);
  }
  FramePool frames;
  EventLoop loop;
  std::deque<LivePort> devices;
  Appliance appliance{loop, frames, config, trace ? &*trace : nullptr};
  await_interfaces(interfaces, plan.patience);
  loop.stop_on_signals();

  const auto collect_kernel_drops = [&] {
    for (LivePort& device : devices) device.collect_kernel_drops();
  };
  std::optional<ControlSocket> control_socket;
  std::optional<RequestServer> control;
  if (plan.control_socket) {
    control.emplace(loop, control_socket.emplace(*plan.control_socket).descriptor(),
                    [&](std::string_view received) {
                      collect_kernel_drops();
                      return answer_request(received, appliance);
                    });
  }
  Descriptor metrics_socket;
  std::optional<RequestServer> metrics;
  if (plan.metrics_port) {
    metrics_socket = listen_on_loopback(*plan.metrics_port);
    metrics.emplace(loop, metrics_socket, [&](std::string_view received) {
      collect_kernel_drops();
      return answer_scrape(received, [&] { return metrics_text(appliance); });
    });
    log_note(fmt::format("metrics at http://127.0.0.1:{}/metrics", local_port_of(metrics_socket)));
  }

  for (const auto& [port, name] : plan.ports) {
    appliance.attach(port, name,
                     devices.emplace_back(loop, frames, appliance.core().ingress(), port, name));
  }
  appliance.start();
  log_note(fmt::format("ready: {} on {}", appliance.program_name(), fmt::join(interfaces, ", ")));
  loop.run();

  collect_kernel_drops();
  Report report = switch_report(appliance);
  try {
    if (trace) trace->commit();
  } catch (const RunError& error) {
    report["error"] = error.what();  // a live run cannot be repeated, so its report still counts
  }
  return report;
}

}  // namespace triode

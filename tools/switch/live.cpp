#include "triode/tools/switch/live.hpp"

#include <fmt/format.h>

#include <deque>
#include <nlohmann/json.hpp>
#include <set>

#include "triode/pcap_io/live/tap.hpp"
#include "triode/tools/control/services.hpp"
#include "triode/tools/report/switch_report.hpp"
#include "triode/tools/report/trace_file.hpp"

namespace triode {
namespace {

constexpr std::string_view tap_prefix = "tap:";

bool is_tap(const PortSpec& port) { return port.source.starts_with(tap_prefix); }

std::string interface_of(const PortSpec& port) {
  return port.source.substr(is_tap(port) ? tap_prefix.size() : 0);
}

std::vector<std::string> distinct_interfaces(std::span<const PortSpec> ports) {
  std::set<Port> numbers;
  std::vector<std::string> names;
  for (const PortSpec& port : ports) {
    const std::string name = interface_of(port);
    if (is_tap(port)) require_interface_name(name);
    if (!numbers.insert(port.port).second || std::ranges::find(names, name) != names.end()) {
      throw InputError{
          fmt::format("-i {}@{}: that port or interface is in use already; name each once",
                      port.port.value(), port.source)};
    }
    names.push_back(name);
  }
  return names;
}

// A live run cannot be repeated, so its report counts even if one of its files has failed.
template <class Action>
void noting_failure(Report& report, const Action& action) {
  try {
    action();
  } catch (const RunError& error) {
    report["error"] = error.what();
  }
}

}  // namespace

Report run_live(const SwitchConfig& config, const LivePlan& plan) {
  const std::vector<std::string> interfaces = distinct_interfaces(plan.ports);
  FramePool frames;
  EventLoop loop;
  FilesInUse files{config};
  std::optional<TraceFile> trace;
  if (plan.trace) {
    files.add_output("--trace", *plan.trace);
    trace.emplace(*plan.trace);
  }
  std::optional<Recorder> recorder;
  if (!plan.recorder.is_empty()) {
    recorder.emplace(loop, Recorder::Mode::live, plan.recorder, config, files);
  }

  LiveContext context{.loop = loop, .frames = frames, .io = plan.io};
  std::deque<Tap> taps;
  std::deque<LivePort> devices;
  Appliance appliance{
      loop,
      frames,
      config,
      {.tracer = trace ? &*trace : nullptr, .observer = recorder ? &*recorder : nullptr}};
  // Taps come after the wait, which a signal may end at once, so that none is left behind.
  std::vector<std::string> awaited;
  for (const PortSpec& port : plan.ports) {
    if (!is_tap(port)) awaited.push_back(port.source);
  }
  await_interfaces(awaited, plan.patience);
  loop.stop_on_signals();
  for (const PortSpec& port : plan.ports) {
    if (is_tap(port)) taps.emplace_back(interface_of(port));
  }

  const auto collect_kernel_drops = [&] {
    for (LivePort& device : devices) device.collect_kernel_drops();
  };
  const Services services{loop, appliance, plan.control_socket, plan.metrics_port,
                          collect_kernel_drops};
  for (const PortSpec& port : plan.ports) {
    Cable& cable = appliance.add_port(port.port, port.source);
    cable.plug(devices.emplace_back(context, cable, port.port, interface_of(port)));
  }
  if (recorder) recorder->begin(appliance);
  appliance.start();
  if (recorder) recorder->publish();
  log_note(fmt::format("ready: {} on {}", appliance.program_name(), fmt::join(interfaces, ", ")));
  loop.run();

  collect_kernel_drops();
  appliance.stop();
  Report report = switch_report(appliance);
  if (trace) noting_failure(report, [&trace = *trace] { trace.commit(); });
  if (recorder) noting_failure(report, [&recorder = *recorder] { recorder.finish(); });
  return report;
}

}  // namespace triode

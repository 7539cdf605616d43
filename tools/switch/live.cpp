#include "triode/tools/switch/live.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>
#include <deque>
#include <nlohmann/json.hpp>
#include <set>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/pcap_io/live/live_ports.hpp"
#include "triode/pcap_io/live/tap.hpp"
#include "triode/tools/control/services.hpp"
#include "triode/tools/report/switch_report.hpp"
#include "triode/tools/report/trace_file.hpp"
#include "triode/tools/switch/watchdog.hpp"

namespace triode {
namespace {

constexpr std::string_view tap_prefix = "tap:";

bool is_tap(const PortSpec& port) { return port.source.starts_with(tap_prefix); }

std::string interface_of(const PortSpec& port) {
  return port.source.substr(is_tap(port) ? tap_prefix.size() : 0);
}

void require_distinct(std::span<const PortSpec> ports) {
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

// The files that a live run writes.
struct LiveOutputs {
  LiveOutputs(EventLoop& loop, const SwitchConfig& config, const LivePlan& plan) {
    FilesInUse files{config};
    if (plan.trace) {
      files.add_output("--trace", *plan.trace);
      trace.emplace(*plan.trace);
    }
    if (!plan.recorder.is_empty()) {
      recorder.emplace(loop, Recorder::Mode::live, plan.recorder, config, files);
    }
  }

  [[nodiscard]] Appliance::Onlookers onlookers() {
    return {.tracer = trace ? &*trace : nullptr, .observer = recorder ? &*recorder : nullptr};
  }

  std::optional<TraceFile> trace;
  std::optional<Recorder> recorder;
};

class LiveSwitch : Pinned {
 public:
  LiveSwitch(const SwitchConfig& config, const LivePlan& plan)
      : plan_{plan},
        outputs_{loop_, config, plan},
        ports_{loop_, frames_, plan.io, plan.ports.size()},
        appliance_{loop_, frames_, config, outputs_.onlookers()} {}

  Report run() {
    open_ports();
    {
      const Watchdog watchdog{{.on_overdue = [this] { end_if_stuck(); },
                               .on_crash = [this](int signal) { end_by_crash(signal); }}};
      start();
      loop_.run();
    }
    return finish();
  }

 private:
  void open_ports() {
    // Taps come after the wait, which a signal may end at once, so that none is left behind.
    std::vector<std::string> awaited;
    for (const PortSpec& port : plan_.ports) {
      if (!is_tap(port)) awaited.push_back(port.source);
    }
    await_interfaces(awaited, plan_.patience);
    loop_.on_ending_signal([this] { loop_.stop(); });
    for (const PortSpec& port : plan_.ports) {
      if (is_tap(port)) taps_.emplace_back(interface_of(port));
    }
    services_.emplace(loop_, appliance_, plan_.control_socket, plan_.metrics_port,
                      [this] { ports_.collect_kernel_drops(); });
    for (const PortSpec& port : plan_.ports) {
      Cable& cable = appliance_.add_port(port.port, port.source);
      cable.plug(ports_.add(cable, port.port, interface_of(port)));
    }
    ports_.finish_opening();
  }

  void start() {
    if (outputs_.recorder) outputs_.recorder->begin(appliance_);
    appliance_.start();
    ports_.follow_interfaces();
    if (outputs_.recorder) outputs_.recorder->publish();
    is_ready_ = true;

    std::vector<std::string> interfaces;
    for (const PortSpec& port : plan_.ports) {
      const std::string_view io = appliance_.cables().at(port.port).io();
      interfaces.push_back(interface_of(port) + (io.empty() ? "" : fmt::format(" ({})", io)));
    }
    log_note(
        fmt::format("ready: {} on {}", appliance_.program_name(), fmt::join(interfaces, ", ")));
  }

  Report finish() {
    ports_.collect_kernel_drops();
    appliance_.stop();
    Report report = switch_report(appliance_);
    if (auto& trace = outputs_.trace) noting_failure(report, [&] { trace->commit(); });
    if (auto& recorder = outputs_.recorder) noting_failure(report, [&] { recorder->finish(); });
    return report;
  }

  // The rest runs on the watchdog's thread.

  void end_if_stuck() {
    const auto work = appliance_.core().work_in_hand();
    if (!work && port_being_cut() == Port{}) return;
    end_early(
        fmt::format("was still running, {} after the switch was told to end; look there for "
                    "an endless loop",
                    to_string(Watchdog::patience)));
    ::_exit(1);
  }

  void end_by_crash(int signal) {
    end_early(fmt::format("crashed with SIG{}", ::sigabbrev_np(signal)));
  }

  void end_early(const std::string& how) {
    const Port cutting = port_being_cut();
    if (auto& recorder = outputs_.recorder; recorder && is_ready_) {
      // The capture comes first, as a crash may have damaged anything else.
      if (cutting != Port{}) {
        recorder->observe(cutting, Direction::in,
                          *appliance_.cables().at(cutting).frame_being_cut());
      }
      recorder->flush();
    }
    const auto work = cutting != Port{} ? fmt::format("on a packet from port {}", cutting.value())
                                        : appliance_.core().work_in_hand();
    Report report = is_ready_ ? finish() : new_report();
    report["error"] =
        work ? fmt::format("{}, {}, {}", appliance_.own_code(), *work, how) : "the switch " + how;
    services_.reset();
    taps_.clear();
    plan_.on_last_report(report);
  }

  [[nodiscard]] Port port_being_cut() const {
    for (const auto& [port, cable] : appliance_.cables()) {
      if (cable.frame_being_cut() != nullptr) return port;
    }
    return {};
  }

  const LivePlan& plan_;
  FramePool frames_;
  EventLoop loop_;
  LiveOutputs outputs_;
  std::deque<Tap> taps_;
  LivePorts ports_;
  Appliance appliance_;
  std::optional<Services> services_;
  bool is_ready_ = false;
};

}  // namespace

Report run_live(const SwitchConfig& config, const LivePlan& plan) {
  require_distinct(plan.ports);
  return LiveSwitch{config, plan}.run();
}

}  // namespace triode

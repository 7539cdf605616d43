#include "triode/node/live/live.hpp"

#include <fmt/ranges.h>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/node/live/services.hpp"
#include "triode/node/live/watchdog.hpp"
#include "triode/node/recording/trace_file.hpp"
#include "triode/pcap_io/live/live_ports.hpp"
#include "triode/pcap_io/live/tap.hpp"

namespace triode {
namespace {

constexpr std::string_view tap_prefix = "tap:";

bool is_tap(const PortSpec& port) { return port.source.starts_with(tap_prefix); }

std::string interface_of(const PortSpec& port) {
  return port.source.substr(is_tap(port) ? tap_prefix.size() : 0);
}

void require_distinct(std::span<const PortSpec> ports) {
  std::set<Port> numbers;
  std::set<std::string> names;
  for (const PortSpec& port : ports) {
    const std::string name = interface_of(port);
    if (is_tap(port)) require_interface_name(name);
    if (!numbers.insert(port.port).second || !names.insert(name).second) {
      throw InputError{
          fmt::format("-i {}@{}: that port or interface is in use already; name each once",
                      port.port.value(), port.source)};
    }
  }
}

// A live run cannot be repeated, so a failure to write a file goes into the report instead of
// discarding it.
template <class Action>
void noting_failure(SwitchReport& report, const Action& action) {
  try {
    action();
  } catch (const RunError& error) {
    report.error = (report.error ? *report.error + "; " : "") + error.what();
  }
}

// The files that a live run writes.
struct LiveOutputs {
  LiveOutputs(EventLoop& loop, const SwitchConfig& config, const LiveOptions& options) {
    FilesInUse files = config.files;
    if (options.trace) {
      files.add_output("--trace", *options.trace);
      trace.emplace(*options.trace);
    }
    if (!options.recorder.is_empty()) {
      recorder.emplace(loop, Recorder::Mode::live, options.recorder, config, files);
    }
  }

  [[nodiscard]] SwitchNode::Observers observers() {
    return {.tracer = trace ? &*trace : nullptr, .observer = recorder ? &*recorder : nullptr};
  }

  std::optional<TraceFile> trace;
  std::optional<Recorder> recorder;
};

class LiveSwitch : Pinned {
 public:
  LiveSwitch(const SwitchConfig& config, const LiveOptions& options)
      : options_{options},
        outputs_{loop_, config, options},
        ports_{loop_, frames_, options.io, options.ports.size()},
        node_{loop_, frames_, config, outputs_.observers()} {}

  SwitchReport run() {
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
    // Taps are created after the wait, because a signal during it ends the process at once and
    // would leave them behind.
    std::vector<std::string> awaited;
    for (const PortSpec& port : options_.ports) {
      if (!is_tap(port)) awaited.push_back(port.source);
    }
    await_interfaces(awaited, options_.patience);
    loop_.on_ending_signal([this] { loop_.stop(); });
    for (const PortSpec& port : options_.ports) {
      if (is_tap(port)) taps_.emplace_back(interface_of(port));
    }
    services_.emplace(loop_, node_, options_.control_socket, options_.metrics_port,
                      [this] { ports_.collect_kernel_drops(); });
    for (const PortSpec& port : options_.ports) {
      EmulatedPort& emulated = node_.add_port(port.port, port.source);
      emulated.plug(ports_.add(emulated, port.port, interface_of(port)));
    }
    ports_.finish_opening();
  }

  void start() {
    if (outputs_.recorder) outputs_.recorder->begin(node_);
    if (options_.stops_on_fault) {
      node_.core().on_fault([this](const std::string& cause) {
        if (!fault_) fault_ = fmt::format("the program '{}': {}", node_.program().name(), cause);
        loop_.stop();
      });
    }
    node_.start();
    ports_.follow_interfaces();
    if (outputs_.recorder) outputs_.recorder->publish();
    is_ready_ = true;

    std::vector<std::string> interfaces;
    for (const PortSpec& port : options_.ports) {
      const std::string_view io = node_.ports().at(port.port).io();
      interfaces.push_back(interface_of(port) + (io.empty() ? "" : fmt::format(" ({})", io)));
    }
    log_note(fmt::format("ready: {} on {}", node_.program().name(), fmt::join(interfaces, ", ")));
  }

  SwitchReport finish() {
    ports_.collect_kernel_drops();
    node_.stop();
    SwitchReport report = SwitchReport::of(node_);
    report.error = fault_;
    if (auto& trace = outputs_.trace) noting_failure(report, [&] { trace->commit(); });
    if (auto& recorder = outputs_.recorder) noting_failure(report, [&] { recorder->finish(); });
    return report;
  }

  // The functions from here on run on the watchdog's thread.

  void end_if_stuck() {
    const auto work = node_.core().current_work();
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
      // Save the capture first, because a crash may have corrupted any other state.
      if (cutting != Port{}) {
        recorder->observe(cutting, Direction::in, *node_.ports().at(cutting).frame_being_cut());
      }
      recorder->flush();
    }
    const auto work = cutting != Port{} ? fmt::format("on a packet from port {}", cutting.value())
                                        : node_.core().current_work();
    SwitchReport report = is_ready_ ? finish() : SwitchReport{};
    report.error = work ? fmt::format("the program '{}'{}, {}, {}", node_.program().name(),
                                      node_.program().user_code(), *work, how)
                        : "the switch " + how;
    services_.reset();
    taps_.clear();
    options_.on_last_report(report);
  }

  [[nodiscard]] Port port_being_cut() const {
    for (const auto& [port, emulated] : node_.ports()) {
      if (emulated.frame_being_cut() != nullptr) return port;
    }
    return {};
  }

  const LiveOptions& options_;
  FramePool frames_;
  EventLoop loop_;
  LiveOutputs outputs_;
  std::deque<Tap> taps_;
  LivePorts ports_;
  SwitchNode node_;
  std::optional<ControlServers> services_;
  std::optional<std::string> fault_;
  bool is_ready_ = false;
};

}  // namespace

SwitchReport run_live(const SwitchConfig& config, const LiveOptions& options) {
  require_distinct(options.ports);
  return LiveSwitch{config, options}.run();
}

}  // namespace triode

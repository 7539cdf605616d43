#include "triode/node/live/live.hpp"

#include <random>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/node/live/services.hpp"
#include "triode/node/live/switch_ports.hpp"
#include "triode/node/live/watchdog.hpp"
#include "triode/node/recording/trace_file.hpp"
#include "triode/platform/system/service_manager.hpp"

namespace triode {
namespace {

// An -i replaces the `interface` that the config gives its port.
std::vector<PortSpec> first_ports(const SwitchConfig& config, const LiveOptions& options) {
  std::vector<PortSpec> ports = options.ports;
  for (const auto& [port, own] : config.ports.by_port) {
    if (own.interface && std::ranges::count(options.ports, port, &PortSpec::port) == 0)
      ports.push_back({port, *own.interface});
  }
  if (ports.empty() && !options.control_socket) {
    throw InputError{
        "the switch has no port; give --interface PORT@INTERFACE, or `interface` in a config's "
        "[[port]]"};
  }
  return ports;
}

// Two bridges with one id would each take the other's messages for their own.
SwitchConfig with_own_bridge_id(SwitchConfig config) {
  auto& stp = config.core.bridge.stp;
  if (!stp || stp->mac || config.core.address) return config;
  std::random_device source;
  for (std::uint8_t& octet : stp->mac.emplace().octets) octet = static_cast<std::uint8_t>(source());
  stp->mac->octets.front() = 0x02;  // locally administered
  return config;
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
    for (const auto& [port, source] : first_ports(config, options)) {
      if (source.starts_with(Playback::prefix))
        files.add_input(Playback::parse(source.substr(Playback::prefix.size())).path);
    }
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
        ports_{loop_, frames_, options.io, first_ports(config, options)},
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
    ports_.await_interfaces(options_.patience);
    loop_.on_ending_signal([this] { loop_.stop(); });
    serve_switch_requests(handlers_, node_, ports_);
    services_.emplace(loop_, node_, handlers_, options_.control_socket, options_.metrics_port,
                      [this] { ports_.collect_kernel_drops(); });
    ports_.open(node_);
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
    run_first_commands(handlers_, node_.config());
    node_.after_restart([this] { run_first_commands(handlers_, node_.config()); });
    ports_.start();
    if (outputs_.recorder) outputs_.recorder->publish();
    is_ready_ = true;
    log_note(fmt::format("ready: {} on {}", node_.program().name(), ports_.description()));
    notify_service_manager();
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
    ports_.remove_taps();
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
  LiveSwitchPorts ports_;
  SwitchNode node_;
  RequestHandlers handlers_;
  std::optional<ControlServers> services_;
  std::optional<std::string> fault_;
  bool is_ready_ = false;
};

}  // namespace

SwitchReport run_live(const SwitchConfig& config, const LiveOptions& options) {
  const SwitchConfig complete = with_own_bridge_id(config);
  return LiveSwitch{complete, options}.run();
}

}  // namespace triode

// `triode run`: a switch on Linux interfaces, in real time.
#pragma once

#include "triode/node/config/port_spec.hpp"
#include "triode/node/recording/recorder.hpp"
#include "triode/node/switch/switch_report.hpp"
#include "triode/pcap_io/live/interface_offloads.hpp"

namespace triode {

inline constexpr auto io_words = std::to_array<Keyword<std::optional<Io>>>(
    {{"auto", std::nullopt}, {"pcap", Io::pcap}, {"raw", Io::raw}});

struct LiveOptions {
  std::vector<PortSpec> ports;  // a source is an interface's name, "tap:NAME" or "replay:FILE"
  std::optional<Io> io;         // if empty, chosen for each interface
  // How long to wait for the interfaces to come up. If empty, the switch starts without those that
  // are down.
  std::optional<Duration> patience;
  std::optional<std::filesystem::path> trace;
  RecorderOptions recorder;
  std::optional<std::filesystem::path> control_socket;
  std::optional<std::uint16_t> metrics_port;
  bool stops_on_fault = false;  // of one of the program's threads, which is then the run's error
  // If the program hangs or crashes, run_live() cannot return. The watchdog's thread then passes
  // the report to this callback, just before the process ends. If the program had not started, the
  // report has only an `error`.
  std::function<void(const SwitchReport&)> on_last_report;
};

// Runs a switch on interfaces until SIGINT, SIGTERM or SIGHUP.
SwitchReport run_live(const SwitchConfig& config, const LiveOptions& options);

}  // namespace triode

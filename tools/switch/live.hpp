#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "triode/pcap_io/live/interface_offloads.hpp"
#include "triode/tools/report/report.hpp"
#include "triode/tools/switch/port_spec.hpp"
#include "triode/tools/switch/recorder.hpp"

namespace triode {

inline constexpr auto io_words = std::to_array<Choice<std::optional<Io>>>(
    {{"auto", std::nullopt}, {"pcap", Io::pcap}, {"raw", Io::raw}});

struct LivePlan {
  std::vector<PortSpec> ports;  // a source is an interface's name, with "tap:" before it for a tap
  std::optional<Io> io;         // with none, each port takes the right one for its interface
  // For the interfaces to come up. With none, the switch starts without those that have not.
  std::optional<Duration> patience;
  std::optional<std::filesystem::path> trace;
  RecorderPlan recorder;
  std::optional<std::filesystem::path> control_socket;
  std::optional<std::uint16_t> metrics_port;
  // If the program never returns or crashes, run_live() cannot return either. Another OS thread
  // then hands the report to this, just before the process ends.
  std::function<void(const Report&)> on_last_report;
};

// Runs a switch on interfaces until SIGINT, SIGTERM or SIGHUP.
Report run_live(const SwitchConfig& config, const LivePlan& plan);

}  // namespace triode

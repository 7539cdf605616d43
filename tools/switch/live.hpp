#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "triode/pcap_io/live/live_port.hpp"
#include "triode/tools/report/report.hpp"
#include "triode/tools/switch/port_spec.hpp"
#include "triode/tools/switch/recorder.hpp"

namespace triode {

inline constexpr auto io_words = std::to_array<Choice<Io>>({{"pcap", Io::pcap}, {"raw", Io::raw}});

struct LivePlan {
  std::vector<PortSpec> ports;  // a source is an interface's name, with "tap:" before it for a tap
  Io io = Io::pcap;
  // For the interfaces to come up. With none, the switch starts without those that have not.
  std::optional<Duration> patience;
  std::optional<std::filesystem::path> trace;
  RecorderPlan recorder;
  std::optional<std::filesystem::path> control_socket;
  std::optional<std::uint16_t> metrics_port;
};

// Runs a switch on interfaces until SIGINT or SIGTERM.
Report run_live(const SwitchConfig& config, const LivePlan& plan);

}  // namespace triode

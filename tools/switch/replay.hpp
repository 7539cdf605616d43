#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "triode/pcap_io/files/frame_filter.hpp"
#include "triode/pcap_io/files/merged_captures.hpp"
#include "triode/tools/report/report.hpp"
#include "triode/tools/switch/port_spec.hpp"
#include "triode/tools/switch/recorder.hpp"
#include "triode/tools/switch/recording.hpp"

namespace triode {

struct ReplayPlan {
  [[nodiscard]] std::vector<std::string> input_paths() const;

  std::vector<PortSpec> inputs;
  // That of the first input, whose inbound frames then go to the ports that they came by.
  std::optional<Recording> recording;
  std::optional<FrameFilter> filter;
  std::uint32_t least_ports = 0;
  Duration linger{};  // how long timers go on after the last frame

  std::optional<std::filesystem::path> output;
  std::optional<std::filesystem::path> trace;
  RecorderPlan recorder;
  std::function<void(Port, const Frame&)> on_frame_out;
  std::function<void(MergedCaptures::Progress)> on_progress;
};

// Plays `captures`, which are the plan's inputs, through a switch in virtual time. An input that is
// cut short ends there: the outputs have its whole frames but replace no older ones, and the
// report has an `error`.
Report replay(SwitchConfig config, const ReplayPlan& plan, MergedCaptures& captures);

}  // namespace triode

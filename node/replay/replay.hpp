// `triode replay`: plays packet captures through a switch in virtual time.
#pragma once

#include "triode/node/config/port_spec.hpp"
#include "triode/node/recording/recorder.hpp"
#include "triode/node/switch/switch_report.hpp"
#include "triode/pcap_io/files/frame_filter.hpp"
#include "triode/pcap_io/files/merged_captures.hpp"

namespace triode {

struct ReplayOptions {
  [[nodiscard]] std::vector<std::string> input_paths() const;

  std::vector<PortSpec> inputs;
  // Set if the first input is a recording. Its inbound frames then enter by their original ports.
  std::optional<Recording> recording;
  std::optional<FrameFilter> filter;
  bool splits = false;  // each input's conversations, over its port and that port's partner
  bool has_own_commands = false;  // the config's file of commands is not the recording's
  std::uint32_t min_ports = 0;
  Duration linger{};  // how long timers go on after the last frame

  std::optional<std::filesystem::path> output;
  std::optional<std::filesystem::path> trace;
  RecorderOptions recorder;
  std::function<void(Port, const Frame&)> on_frame_out;
  std::function<void(MergedCaptures::Progress)> on_progress;
};

// `captures` must be the opened `options.inputs`. A truncated input ends early: the outputs have
// its complete frames but do not replace older files, and the report has an `error`.
SwitchReport replay(SwitchConfig config, const ReplayOptions& options, MergedCaptures& captures);

}  // namespace triode

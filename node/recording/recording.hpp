// The metadata that Triode adds to a capture, so that the run can be replayed exactly.
#pragma once

#include "triode/node/config/switch_config.hpp"
#include "triode/pcap_io/files/capture_reader.hpp"

namespace triode {

// The switch's config, ports and start time. It is stored as JSON in the file's comments, which
// Wireshark shows and its tools preserve.
struct Recording {
  // Empty unless Triode made the capture. Throws an InputError.
  static std::optional<Recording> in(const CaptureReader& capture);
  [[nodiscard]] std::vector<std::string> as_comments() const;

  Time start;
  Time loaded;  // the program was, once the ports were open
  ConfigSource config;
  std::map<Port, std::optional<std::size_t>> mtus;  // for each port that the switch had
};

// A control request that changed the switch is stored as a frame of its own on the first interface,
// since a comment could not hold it. It has no direction, as it crossed no port.
struct RecordedChange {
  static std::vector<std::uint8_t> frame_for(std::string_view request);
  static std::optional<std::string> request_in(const CapturedFrame& frame);
};

struct LinkChange {
  Time time;
  Port port;
  bool is_up = false;
};

// The timer stalls and link changes since the previous frame. They are stored in a frame's comment,
// so that a replay skips the same ticks and loses the same links.
struct FrameNotes {
  static FrameNotes on(const CapturedFrame& frame);

  // Both drop entries that would not fit in a comment. For each link, only the last change to up
  // and the last change to down are kept.
  void add(TimerStall stall);
  void add(LinkChange change);
  [[nodiscard]] std::string as_comment() const;

  std::vector<TimerStall> stalls;
  std::vector<LinkChange> link_changes;
};

}  // namespace triode

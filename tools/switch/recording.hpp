#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "triode/pcap_io/files/capture_reader.hpp"
#include "triode/tools/switch/config.hpp"

namespace triode {

// What a capture needs, beside its frames, to be played again. It is JSON in the file's comments,
// which Wireshark shows, and its tools keep.
struct Recording {
  // Nothing, unless Triode made the capture. Throws an InputError.
  static std::optional<Recording> in(const CaptureReader& capture);
  [[nodiscard]] std::vector<std::string> as_comments() const;

  Time start;
  ConfigSource config;
  std::map<Port, std::optional<std::size_t>> mtus;  // for each port that the switch had
};

struct LinkChange {
  Time time;
  Port port;
  bool is_up = false;
};

// What has befallen the switch since the frame before. A frame's comment tells of it, so that a
// replay can skip the ticks that the switch did, and lose the links that it did.
struct FrameNotes {
  static FrameNotes on(const CapturedFrame& frame);

  // These two leave out what would not fit, and all but each link's last change each way.
  void add(Stall stall);
  void add(LinkChange change);
  [[nodiscard]] std::string as_comment() const;

  std::vector<Stall> stalls;
  std::vector<LinkChange> link_changes;
};

}  // namespace triode

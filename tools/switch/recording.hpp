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

// A frame's comment tells of the stalls since the frame before, so that a replay can skip the ticks
// that the switch did. It leaves out those that do not fit.
void add_to_comment(std::string& comment, Stall stall);
std::vector<Stall> stalls_in(const CapturedFrame& frame);

}  // namespace triode

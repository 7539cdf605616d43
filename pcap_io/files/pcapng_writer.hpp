// Writes pcapng with nanosecond timestamps, in which interface k-1 is port k. Each block goes to
// the file in one piece.
#pragma once

#include <span>
#include <string>

#include "triode/emu_core/fabric/device.hpp"
#include "triode/platform/files/safe_file.hpp"

namespace triode {

class PcapngWriter {
 public:
  static constexpr std::size_t max_comment = 60'000;

  PcapngWriter(SafeFile& file, std::size_t ports, std::span<const std::string> comments = {});

  // Finishes the frame's checksum, if it is marked as unfinished.
  void write(Port port, Time time, const Frame& frame, std::optional<Direction> direction = {},
             std::string_view comment = {});

 private:
  void add_interfaces_up_to(std::size_t port);

  SafeFile& file_;
  std::size_t interfaces_ = 0;
};

}  // namespace triode

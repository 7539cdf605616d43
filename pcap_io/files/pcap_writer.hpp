// Writes classic pcap with nanosecond timestamps. The format cannot hold a frame's port or
// direction.
#pragma once

#include "triode/emu_core/net/frame.hpp"
#include "triode/platform/files/safe_file.hpp"

namespace triode {

class PcapWriter {
 public:
  explicit PcapWriter(SafeFile& file);

  // Finishes the frame's checksum, if it is marked as unfinished. A time after 2106 is an
  // InputError.
  void write(Time time, const Frame& frame);

 private:
  SafeFile& file_;
};

}  // namespace triode

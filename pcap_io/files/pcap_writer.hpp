#pragma once

#include "triode/emu_core/files/safe_file.hpp"
#include "triode/emu_core/net/frame.hpp"

namespace triode {

// Writes classic pcap, stamped in nanoseconds. It has no place for a frame's port or direction.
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

#pragma once

#include <filesystem>
#include <vector>

#include "triode/emu_core/fabric/port.hpp"
#include "triode/emu_core/files/safe_file.hpp"
#include "triode/emu_core/net/frame.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

// Writes a pcapng file in which interface k-1 is port k, stamped in nanoseconds. The file takes
// the place of an older one only at commit().
class PcapngWriter {
 public:
  PcapngWriter(const std::filesystem::path& path, std::size_t ports);

  void write(Port port, Time time, const Frame& frame);
  void commit() { file_.commit(); }

 private:
  template <class T>
  void append(T value);
  MutableBytes append_padded(std::size_t size);
  void append_option(std::uint16_t code, std::string_view value);
  void begin_block(std::uint32_t type);
  void end_block();

  SafeFile file_;
  std::vector<std::uint8_t> block_;
};

}  // namespace triode

#pragma once

#include <filesystem>
#include <optional>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/net/bytes.hpp"
#include "triode/emu_core/time/units.hpp"
#include "triode/pcap_io/pcap_handle.hpp"

namespace triode {

struct CapturedFrame {
  Time time;
  Bytes bytes;
  std::uint32_t bytes_cut = 0;  // by the snap length
};

// The file ends in the middle of a frame. Those before it are sound.
class CaptureCutShort : public InputError {
 public:
  using InputError::InputError;
};

// Reads a pcap file, or a pcapng file whose interfaces are all alike, a frame at a time.
// A file that is no capture, or is damaged, is an InputError that names it.
class CaptureReader {
 public:
  explicit CaptureReader(std::filesystem::path path);

  [[nodiscard]] bool is_ethernet() const;
  // The frame's bytes last until the next call.
  std::optional<CapturedFrame> next();

 private:
  std::filesystem::path path_;
  PcapHandle handle_;
  std::uint64_t frames_read_ = 0;
};

}  // namespace triode

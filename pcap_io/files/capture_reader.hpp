#pragma once

#include "triode/pcap_io/files/capture_file.hpp"

namespace triode {

// Reads pcap or pcapng, whatever the file's name, a frame at a time. Frames come as Ethernet where
// they can. A file that is no capture, or is damaged, is an InputError that names it.
class CaptureReader : Pinned {
 public:
  explicit CaptureReader(std::unique_ptr<InputStream> stream);

  // Null at the end. The frame lasts until the next call. May throw CaptureCutShort.
  const CapturedFrame* next();

  [[nodiscard]] std::vector<std::string> comments() const { return format_->comments(); }
  [[nodiscard]] const InputStream& stream() const { return file_.stream(); }

 private:
  CaptureFile file_;
  std::unique_ptr<CaptureFormat> format_;
  CapturedFrame frame_;
  std::vector<std::uint8_t> converted_;
};

}  // namespace triode

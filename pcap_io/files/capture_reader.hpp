// Reads frames from a pcap or pcapng file, whatever its name, or from several that `cat` joined.
#pragma once

#include <deque>
#include <exception>

#include "triode/pcap_io/files/capture_file.hpp"

namespace triode {

// Frames are converted to Ethernet where possible, and lose any frame check sequence. A frame with
// no usable timestamp gets that of the frame before it or, at the file's start, of the first that
// has one. A file that is no capture, or is damaged, is an InputError that names it.
class CaptureReader : Pinned {
 public:
  explicit CaptureReader(std::unique_ptr<InputStream> stream);

  // Null at the end. The frame lasts until the next call. May throw CaptureCutShort.
  const CapturedFrame* next();

  [[nodiscard]] const std::vector<std::string>& comments() const { return comments_; }
  [[nodiscard]] const InputStream& stream() const { return file_.stream(); }

 private:
  struct HeldFrame {
    CapturedFrame frame;
    std::vector<std::uint8_t> bytes;
    std::vector<std::uint8_t> comment;
  };

  bool open_format();
  bool read();
  void hold();
  bool hold_next();
  void take_held();
  [[nodiscard]] bool jumps_ahead(const CapturedFrame& frame) const;
  void check_timestamp(std::size_t held);
  void find_first_time();

  CaptureFile file_;
  std::unique_ptr<CaptureFormat> format_;
  std::vector<std::string> comments_;
  CapturedFrame frame_;
  std::optional<Time> last_time_;
  std::deque<HeldFrame> held_;
  HeldFrame taken_;
  std::exception_ptr cut_short_;  // met while reading ahead; thrown after the held frames
  std::vector<std::uint8_t> converted_;
};

}  // namespace triode

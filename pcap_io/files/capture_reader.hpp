#pragma once

#include <deque>
#include <exception>

#include "triode/pcap_io/files/capture_file.hpp"

namespace triode {

// Reads pcap or pcapng, whatever the file's name, a frame at a time; or several that `cat` joined.
// Frames come as Ethernet where they can, and with no frame check sequence. One with no usable
// stamp has the time of the one before it, or at the file's start, of the first that has one.
// A file that is no capture, or is damaged, is an InputError that names it.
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
  [[nodiscard]] bool leaps(const CapturedFrame& frame) const;
  void check_stamp(std::size_t held);
  void find_first_time();

  CaptureFile file_;
  std::unique_ptr<CaptureFormat> format_;
  std::vector<std::string> comments_;
  CapturedFrame frame_;
  std::optional<Time> last_time_;
  std::deque<HeldFrame> held_;
  HeldFrame taken_;
  std::exception_ptr cut_;  // that was met behind the held frames
  std::vector<std::uint8_t> converted_;
};

}  // namespace triode

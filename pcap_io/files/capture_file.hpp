// What the readers of pcap and pcapng share: a captured frame, and a file that is read by records.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "triode/emu_core/fabric/device.hpp"
#include "triode/emu_core/time/units.hpp"
#include "triode/platform/files/input_stream.hpp"

namespace triode {

// A link-layer header type, as tcpdump.org numbers them.
using LinkType = Id<struct LinkTypeKind>;
inline constexpr LinkType ethernet_link{1};

// A frame as a file holds it.
struct CapturedFrame {
  // Takes off a frame check sequence, of which a snap length may have left part or nothing.
  void remove_fcs(std::uint32_t size) {
    const std::uint32_t never_captured = std::min(size, bytes_cut);
    bytes_cut -= never_captured;
    bytes = bytes.first(bytes.size() - std::min<std::size_t>(size - never_captured, bytes.size()));
  }

  Time time;
  bool is_stamped = true;  // if not, CaptureReader gives it a neighbour's time
  Bytes bytes;
  std::uint32_t bytes_cut = 0;  // by the snap length
  LinkType link;
  std::uint64_t section = 0;
  std::uint32_t interface = 0;  // within the section
  std::optional<Direction> direction;
  Bytes comment;  // the frame's first pcapng comment
};

// Thrown when a file is truncated. The frames that were read before are valid.
class CaptureCutShort : public InputError {
 public:
  using InputError::InputError;
};

// Reads a file a record at a time, and gives the file's name and the offset in errors.
class CaptureFile {
 public:
  static constexpr ByteSize max_record = mebibytes(16);

  explicit CaptureFile(std::unique_ptr<InputStream> stream) : stream_{std::move(stream)} {}

  [[nodiscard]] const InputStream& stream() const { return *stream_; }

  // Forgets the last record. Returns false at the end of the file.
  bool begin_record() {
    record_offset_ += record_size_;
    unread_ = unread_.subspan(std::exchange(record_size_, 0));
    return !unread_.empty() || has_more();
  }
  // The record's first `size` bytes, which last until the next call. Throws if the file ends.
  Bytes record(std::size_t size) {
    if (size > unread_.size()) require(size);
    record_size_ = std::max(record_size_, size);
    return unread_.first(size);
  }
  // The same, or fewer if the file ends.
  Bytes record_up_to(std::size_t size);
  // Passes over a record, which may be larger than `max_record`.
  void skip_record(std::size_t size);

  // Sections count from 0. Each of several concatenated files is a section too.
  void begin_section() { ++sections_; }
  [[nodiscard]] std::uint64_t section() const { return sections_ - 1; }

  void set_big_endian(bool is_big_endian) { is_big_endian_ = is_big_endian; }
  template <std::unsigned_integral T>
  [[nodiscard]] T number(Bytes bytes, std::size_t offset) const {
    const T big_endian = Field<T>{offset}.get(bytes);
    return is_big_endian_ ? big_endian : network_order(big_endian);
  }

  // Nothing for a time before 1970, or too near the end of the clock's range.
  static std::optional<Time> time(std::int64_t seconds, Duration fraction) {
    if (seconds < 0 || seconds > latest_second || fraction > std::chrono::seconds{1}) {
      return std::nullopt;
    }
    return Time{std::chrono::seconds{seconds} + fraction};
  }
  [[noreturn]] void fail(std::string_view problem) const;

 private:
  // Early in 2200. The clock ends in 2262, and timers need room beyond the last frame.
  static constexpr std::int64_t latest_second = 7'260'000'000;

  bool has_more();
  void require(std::size_t size);
  [[nodiscard]] std::string with_location(std::string_view problem) const;

  std::unique_ptr<InputStream> stream_;
  std::vector<std::uint8_t> buffer_;
  Bytes unread_;  // of the buffer: the present record, and what was read ahead
  std::size_t record_size_ = 0;
  std::uint64_t record_offset_ = 0;
  std::uint64_t sections_ = 0;
  bool is_big_endian_ = false;
};

class CaptureFormat : public Interface {
 public:
  // Returns false at the end of the file, or at the header of another that is concatenated to it.
  // The frame's bytes last until the next call.
  virtual bool read(CapturedFrame& frame) = 0;
  // The comments on the file as a whole.
  [[nodiscard]] virtual std::vector<std::string> comments() const { return {}; }
};

// Each reads the file's header, or returns null if its first four bytes are not of that format.
std::unique_ptr<CaptureFormat> open_as_pcap(CaptureFile& file);
std::unique_ptr<CaptureFormat> open_as_pcapng(CaptureFile& file);

// Whether a record, of which 12 bytes are enough, is in fact the header of such a file.
bool is_pcap_header(Bytes record);
bool is_pcapng_header(Bytes record);

}  // namespace triode

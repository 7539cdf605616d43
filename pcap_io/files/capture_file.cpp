#include "triode/pcap_io/files/capture_file.hpp"

#include <fmt/core.h>

#include <utility>

namespace triode {
namespace {

// Early in 2200. The clock ends in 2262, and timers need room beyond the last frame.
constexpr std::int64_t latest_second = 7'260'000'000;
constexpr std::string_view cut_short = "the file is cut short";

}  // namespace

bool CaptureFile::begin_record() {
  record_offset_ += std::exchange(filled_, 0);
  if (!record_up_to(1).empty()) return true;
  if (stream_->ended_early()) throw CaptureCutShort{located(cut_short)};
  return false;
}

Bytes CaptureFile::record(std::size_t size) {
  const Bytes bytes = record_up_to(size);
  if (bytes.size() < size) throw CaptureCutShort{located(cut_short)};
  return bytes;
}

Bytes CaptureFile::record_up_to(std::size_t size) {
  if (size > largest_record.bytes) {
    fail(fmt::format("a record claims {} bytes, and the most is 16 MiB", size));
  }
  if (size > buffer_.size()) buffer_.resize(size);
  if (size > filled_) filled_ += stream_->read(MutableBytes{buffer_}.first(size).subspan(filled_));
  return Bytes{buffer_}.first(std::min(size, filled_));
}

Time CaptureFile::time(std::int64_t seconds, Duration fraction) const {
  if (seconds < 0 || seconds > latest_second) fail("a frame's time is not from 1970 to 2200");
  return Time{std::chrono::seconds{seconds} + fraction};
}

void CaptureFile::fail(std::string_view problem) const { throw InputError{located(problem)}; }

std::string CaptureFile::located(std::string_view problem) const {
  return fmt::format("{}: at offset {}{}: {}", stream_->name(), record_offset_,
                     stream_->is_packed() ? " of its unpacked data" : "", problem);
}

}  // namespace triode

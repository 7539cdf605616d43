#include "triode/pcap_io/files/capture_file.hpp"

#include <fmt/format.h>

#include <array>
#include <cstring>

namespace triode {
namespace {

constexpr std::size_t read_ahead = 1U << 17U;
constexpr std::string_view cut_short = "the file is cut short";

}  // namespace

bool CaptureFile::has_more() {
  if (!record_up_to(1).empty()) return true;
  if (stream_->ended_early()) throw CaptureCutShort{with_location(cut_short)};
  return false;
}

void CaptureFile::require(std::size_t size) {
  if (record_up_to(size).size() < size) throw CaptureCutShort{with_location(cut_short)};
}

Bytes CaptureFile::record_up_to(std::size_t size) {
  if (size > max_record.bytes) {
    fail(fmt::format("a record claims {} bytes, and the most is 16 MiB", size));
  }
  if (const std::size_t kept = unread_.size(); size > kept) {
    if (kept > 0) std::memmove(buffer_.data(), unread_.data(), kept);
    const std::size_t wanted = std::max(size, kept + read_ahead);
    if (wanted > buffer_.size()) buffer_.resize(wanted);
    const std::size_t count = stream_->read(MutableBytes{buffer_}.first(wanted).subspan(kept));
    unread_ = Bytes{buffer_}.first(kept + count);
  }
  return unread_.first(std::min(size, unread_.size()));
}

void CaptureFile::skip_record(std::size_t size) {
  for (; size > read_ahead; size -= read_ahead) {
    record(read_ahead);
    begin_record();
  }
  record(size);
}

void CaptureFile::fail(std::string_view problem) const { throw InputError{with_location(problem)}; }

std::string CaptureFile::with_location(std::string_view problem) const {
  constexpr std::array<std::uint8_t, 3> gzip_mark{0x1F, 0x8B, 8};
  if (unread_.size() >= gzip_mark.size() &&
      std::ranges::equal(unread_.first(gzip_mark.size()), gzip_mark)) {
    problem = "a gzipped file is joined on here; unpack it before joining";
  }
  return fmt::format("{}: at offset {}{}: {}", stream_->name(), record_offset_,
                     stream_->is_compressed() ? " of its unpacked data" : "", problem);
}

}  // namespace triode

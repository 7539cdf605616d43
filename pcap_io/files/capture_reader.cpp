#include "triode/pcap_io/files/capture_reader.hpp"

#include <fmt/format.h>

#include "triode/pcap_io/files/link_layer.hpp"

namespace triode {
namespace {

// A timestamp that is this far ahead of the frames on both sides is taken to be corrupt.
constexpr Duration max_jump = std::chrono::years{10};

std::string format_hint(Bytes start) {
  if (start.empty()) return "it is empty";
  const std::string text{start.begin(), start.end()};
  for (const auto& [magic, compressor] : {std::pair{"\x28\xB5\x2F\xFD", "zstd"},
                                          {"\x04\x22\x4D\x18", "lz4"},
                                          {"\xFD\x37zX", "xz"},
                                          {"BZh", "bzip2"}}) {
    if (text.starts_with(magic))
      return fmt::format("pipe it through `{} -dc`, and read -", compressor);
  }
  return "give pcap or pcapng, plain or gzipped";
}

}  // namespace

CaptureReader::CaptureReader(std::unique_ptr<InputStream> stream) : file_{std::move(stream)} {
  const auto refusal = [&](std::string_view why) {
    return InputError{fmt::format("{}: not a capture; {}", file_.stream().name(), why)};
  };
  try {
    if (!open_format()) throw refusal(format_hint(file_.record_up_to(4)));
  } catch (const CaptureCutShort&) {
    throw refusal("it ends within its header");
  }
  comments_ = format_->comments();
}

bool CaptureReader::open_format() {
  format_.reset();
  if (file_.record_up_to(4).size() < 4) return false;
  format_ = open_as_pcapng(file_);
  if (!format_) format_ = open_as_pcap(file_);
  return format_ != nullptr;
}

bool CaptureReader::read() {
  if (cut_short_) std::rethrow_exception(cut_short_);
  while (format_) {
    if (format_->read(frame_)) return true;
    open_format();
  }
  return false;
}

void CaptureReader::hold() {
  held_.push_back({.frame = frame_,
                   .bytes = {frame_.bytes.begin(), frame_.bytes.end()},
                   .comment = {frame_.comment.begin(), frame_.comment.end()}});
}

bool CaptureReader::hold_next() {
  try {
    if (!read()) return false;
  } catch (const CaptureCutShort&) {
    cut_short_ = std::current_exception();
    return false;
  }
  hold();
  return true;
}

void CaptureReader::take_held() {
  taken_ = std::move(held_.front());
  held_.pop_front();
  frame_ = taken_.frame;
  frame_.bytes = taken_.bytes;
  frame_.comment = taken_.comment;
}

bool CaptureReader::jumps_ahead(const CapturedFrame& frame) const {
  return frame.is_stamped && (!last_time_ || frame.time - *last_time_ > max_jump);
}

// Discards the timestamp of a held frame if it is far ahead of two other frames. Replayed time
// never goes back, so one such timestamp would remove the gaps from all the rest of the file.
void CaptureReader::check_timestamp(std::size_t held) {
  if (!jumps_ahead(held_[held].frame)) return;
  const std::size_t last_compared = held + (last_time_ ? 1 : 2);
  while (held_.size() <= last_compared) {
    if (!hold_next()) return;
  }
  CapturedFrame& suspect = held_[held].frame;
  for (std::size_t at = held + 1; at <= last_compared; ++at) {
    const CapturedFrame& later = held_[at].frame;
    if (!later.is_stamped || suspect.time - later.time <= max_jump) return;
  }
  suspect.is_stamped = false;
}

// Reads ahead to the first good timestamp, or a file that begins with a bad one would begin in
// 1970.
void CaptureReader::find_first_time() {
  constexpr ByteSize max_held = mebibytes(1);
  std::size_t size = 0;
  for (std::size_t at = 0; size < max_held.bytes && (at < held_.size() || hold_next()); ++at) {
    check_timestamp(at);
    const HeldFrame& held = held_[at];
    if (held.frame.is_stamped) {
      last_time_ = held.frame.time;
      return;
    }
    size += sizeof held + held.bytes.size() + held.comment.size();
  }
  last_time_ = Time{};
}

const CapturedFrame* CaptureReader::next() {
  if (!last_time_) find_first_time();
  if (held_.empty()) {
    if (!read()) return nullptr;
    if (jumps_ahead(frame_)) hold();
  }
  if (!held_.empty()) {
    check_timestamp(0);
    take_held();
  }
  if (frame_.is_stamped) last_time_ = frame_.time;
  frame_.time = last_time_.value_or(Time{});
  if (frame_.link != ethernet_link) convert_to_ethernet(frame_, converted_);
  return &frame_;
}

}  // namespace triode

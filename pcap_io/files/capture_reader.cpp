#include "triode/pcap_io/files/capture_reader.hpp"

#include <fmt/format.h>

#include "triode/pcap_io/files/link_layer.hpp"

namespace triode {
namespace {

std::string what_it_is_instead(Bytes start) {
  if (start.empty()) return "it is empty";
  const std::string text{start.begin(), start.end()};
  for (const auto& [magic, packer] : {std::pair{"\x28\xB5\x2F\xFD", "zstd"},
                                      {"\x04\x22\x4D\x18", "lz4"},
                                      {"\xFD\x37zX", "xz"},
                                      {"BZh", "bzip2"}}) {
    if (text.starts_with(magic)) return fmt::format("pipe it through `{} -dc`, and read -", packer);
  }
  return "give pcap or pcapng, plain or gzipped";
}

}  // namespace

CaptureReader::CaptureReader(std::unique_ptr<InputStream> stream) : file_{std::move(stream)} {
  const auto refusal = [&](std::string_view why) {
    return InputError{fmt::format("{}: not a capture; {}", file_.stream().name(), why)};
  };
  try {
    if (!open_format()) throw refusal(what_it_is_instead(file_.record_up_to(4)));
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
  if (cut_) std::rethrow_exception(cut_);
  while (format_) {
    if (format_->read(frame_)) return true;
    open_format();
  }
  return false;
}

// Otherwise a file that begins with a bad stamp would begin in 1970.
void CaptureReader::hold_until_stamped() {
  constexpr ByteSize max_held = mebibytes(1);
  try {
    for (std::size_t size = 0; size < max_held.bytes && !last_time_ && read();) {
      held_.push_back({.frame = frame_,
                       .bytes = {frame_.bytes.begin(), frame_.bytes.end()},
                       .comment = {frame_.comment.begin(), frame_.comment.end()}});
      size += sizeof(HeldFrame) + frame_.bytes.size() + frame_.comment.size();
      if (frame_.is_stamped) last_time_ = frame_.time;
    }
  } catch (const CaptureCutShort&) {
    cut_ = std::current_exception();
  }
  last_time_ = last_time_.value_or(Time{});
}

bool CaptureReader::take_held() {
  if (held_.empty()) return false;
  taken_ = std::move(held_.front());
  held_.pop_front();
  frame_ = taken_.frame;
  frame_.bytes = taken_.bytes;
  frame_.comment = taken_.comment;
  return true;
}

const CapturedFrame* CaptureReader::next() {
  if (!last_time_) hold_until_stamped();
  if (!take_held() && !read()) return nullptr;
  if (frame_.is_stamped) last_time_ = frame_.time;
  frame_.time = last_time_.value_or(Time{});
  if (frame_.link != ethernet_link) convert_to_ethernet(frame_, converted_);
  return &frame_;
}

}  // namespace triode

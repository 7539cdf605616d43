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
    if (file_.record_up_to(4).size() == 4) {
      format_ = open_as_pcapng(file_);
      if (!format_) format_ = open_as_pcap(file_);
    }
  } catch (const CaptureCutShort&) {
    throw refusal("it ends within its header");
  }
  if (!format_) throw refusal(what_it_is_instead(file_.record_up_to(4)));
}

const CapturedFrame* CaptureReader::next() {
  if (!format_->read(frame_)) return nullptr;
  if (frame_.link != ethernet_link) convert_to_ethernet(frame_, converted_);
  return &frame_;
}

}  // namespace triode

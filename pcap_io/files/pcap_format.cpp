#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "triode/pcap_io/files/capture_file.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

struct PcapVariant {
  std::uint32_t magic;
  Duration tick;
  std::size_t record_header_size;
};

constexpr auto variants = std::to_array<PcapVariant>(
    {{0xA1B2C3D4, 1us, 16}, {0xA1B23C4D, 1ns, 16}, {0xA1B2CD34, 1us, 24}});  // some routers' own
constexpr std::size_t file_header_size = 24;

bool is_magic(std::uint32_t number) {
  return std::ranges::find(variants, number, &PcapVariant::magic) != variants.end();
}

// Above the link type, a flag says that the top four bits count the FCS's 16-bit words.
constexpr std::uint32_t declared_fcs_size(std::uint32_t link_word) {
  return (link_word & 0x0400'0000U) != 0 ? 2 * (link_word >> 28U) : 0;
}

class PcapFormat final : public CaptureFormat {
 public:
  PcapFormat(CaptureFile& file, const PcapVariant& variant) : file_{file}, variant_{variant} {
    const Bytes header = file.record(file_header_size);
    if (const auto version = file.number<std::uint16_t>(header, 4); version != 2) {
      file.fail(fmt::format("this is pcap of version {}, and only 2 can be read", version));
    }
    minor_version_ = file.number<std::uint16_t>(header, 6);
    const auto link_word = file.number<std::uint32_t>(header, 20);
    link_ = LinkType{link_word & 0xFFFFU};
    fcs_size_ = declared_fcs_size(link_word);
    file.begin_section();
  }

  bool read(CapturedFrame& frame) override {
    if (!file_.begin_record()) return false;
    const Bytes header = file_.record(variant_.record_header_size);
    if (is_pcap_header(header) || is_pcapng_header(header)) return false;
    const auto word = [&](std::size_t index) {
      return file_.number<std::uint32_t>(header, 4 * index);
    };
    const auto time = CaptureFile::time(word(0), word(1) * variant_.tick);
    // Before version 2.4, the two lengths could come in the other order.
    const std::uint32_t size = minor_version_ < 4 ? std::min(word(2), word(3)) : word(2);
    const std::uint32_t original_size = std::max(word(2), word(3));
    // Nothing else in this format would show that it is damaged.
    if (size > max_frame_size && link_ == ethernet_link) {
      file_.fail(fmt::format("a frame claims {} bytes, and the most is 262,144", size));
    }
    frame = {.time = time.value_or(Time{}),
             .is_stamped = time.has_value(),
             .bytes = file_.record(variant_.record_header_size + size).last(size),
             .bytes_cut = original_size - size,
             .link = link_,
             .section = file_.section()};
    frame.remove_fcs(fcs_size_);
    return true;
  }

 private:
  CaptureFile& file_;
  PcapVariant variant_;
  std::uint16_t minor_version_ = 0;
  LinkType link_;
  std::uint32_t fcs_size_ = 0;
};

}  // namespace

// The magic number is also a valid timestamp, in 2055, so the version must match too.
bool is_pcap_header(Bytes record) {
  const std::uint32_t version = Field<std::uint32_t>{4}.get(record);
  if (version == 0x0002'0004) return is_magic(Field<std::uint32_t>{0}.get(record));
  return version == 0x0200'0400 && is_magic(network_order(Field<std::uint32_t>{0}.get(record)));
}

std::unique_ptr<CaptureFormat> open_as_pcap(CaptureFile& file) {
  for (const bool is_big_endian : {false, true}) {
    file.set_big_endian(is_big_endian);
    const auto magic = file.number<std::uint32_t>(file.record(4), 0);
    for (const PcapVariant& variant : variants) {
      if (variant.magic == magic) return std::make_unique<PcapFormat>(file, variant);
    }
  }
  return nullptr;
}

}  // namespace triode

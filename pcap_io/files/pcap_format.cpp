#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "triode/emu_core/net/frame.hpp"
#include "triode/pcap_io/files/capture_file.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

struct Dialect {
  std::uint32_t magic;
  Duration tick;
  std::size_t record_header_size;
};

constexpr auto dialects = std::to_array<Dialect>(
    {{0xA1B2C3D4, 1us, 16}, {0xA1B23C4D, 1ns, 16}, {0xA1B2CD34, 1us, 24}});  // some routers' own
constexpr std::size_t file_header_size = 24;

class PcapFormat final : public CaptureFormat {
 public:
  PcapFormat(CaptureFile& file, const Dialect& dialect) : file_{file}, dialect_{dialect} {
    const Bytes header = file.record(file_header_size);
    if (const auto version = file.number<std::uint16_t>(header, 4); version != 2) {
      file.fail(fmt::format("this is pcap of version {}, and only 2 can be read", version));
    }
    link_ = LinkType{file.number<std::uint32_t>(header, 20) & 0xFFFFU};  // the rest is flags
  }

  bool read(CapturedFrame& frame) override {
    if (!file_.begin_record()) return false;
    const Bytes header = file_.record(dialect_.record_header_size);
    const auto word = [&](std::size_t index) {
      return file_.number<std::uint32_t>(header, 4 * index);
    };
    const Time time = file_.time(word(0), word(1) * dialect_.tick);
    const std::uint32_t size = word(2);
    const std::uint32_t original_size = std::max(word(3), size);
    // Nothing else in this format would show that it is damaged.
    if (size > max_frame_size && link_ == ethernet_link) {
      file_.fail(fmt::format("a frame claims {} bytes, and the most is 262,144", size));
    }
    frame.time = time;
    frame.bytes = file_.record(dialect_.record_header_size + size).last(size);
    frame.bytes_cut = original_size - size;
    frame.link = link_;
    return true;
  }

 private:
  CaptureFile& file_;
  Dialect dialect_;
  LinkType link_;
};

}  // namespace

std::unique_ptr<CaptureFormat> open_as_pcap(CaptureFile& file) {
  for (const bool is_big_endian : {false, true}) {
    file.set_big_endian(is_big_endian);
    const auto magic = file.number<std::uint32_t>(file.record(4), 0);
    for (const Dialect& dialect : dialects) {
      if (dialect.magic == magic) return std::make_unique<PcapFormat>(file, dialect);
    }
  }
  return nullptr;
}

}  // namespace triode

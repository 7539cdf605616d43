// libpcap refuses a file whose interfaces differ in link type or snap length, or whose sections
// differ in byte order. Wireshark writes all of those.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "triode/pcap_io/files/capture_file.hpp"
#include "triode/pcap_io/files/pcapng.hpp"

namespace triode {
namespace {

using namespace pcapng;

constexpr std::size_t most_interfaces = 65'536;

class PcapngFormat final : public CaptureFormat {
 public:
  explicit PcapngFormat(CaptureFile& file) : file_{file} {
    for_each_option(begin_section(read_block().body), [&](std::uint16_t code, Bytes value) {
      if (code == comment_option) comments_.emplace_back(value.begin(), value.end());
    });
  }

  [[nodiscard]] std::vector<std::string> comments() const override { return comments_; }

  bool read(CapturedFrame& frame) override {
    while (file_.begin_record()) {
      const auto [type, body] = read_block();
      if (type == enhanced_packet_block || type == obsolete_packet_block ||
          type == simple_packet_block) {
        frame = type == simple_packet_block ? simple_packet(body) : packet(type, body);
        return true;
      }
      if (type == section_header_block) {
        begin_section(body);
        ++section_;
      }
      if (type == interface_block) add_interface(body);
    }
    return false;
  }

 private:
  struct Block {
    std::uint32_t type;
    Bytes body;
  };

  struct Source {
    LinkType link;
    std::uint32_t snap_length = 0;  // zero for none
    std::uint64_t ticks_a_second = 1'000'000;
    std::int64_t first_second = 0;
  };

  [[nodiscard]] std::uint32_t word(Bytes bytes, std::size_t index) const {
    return file_.number<std::uint32_t>(bytes, 4 * index);
  }

  void require_size(Bytes bytes, std::size_t least) const {
    if (bytes.size() < least) file_.fail("a block is too short for what it claims to hold");
  }

  Block read_block() {
    const Bytes start = file_.record(block_overhead);
    const std::uint32_t type = word(start, 0);  // a section's reads the same in both orders
    if (type == section_header_block) {
      file_.set_big_endian(Field<std::uint32_t>{8}.get(start) == byte_order_mark);
      if (word(start, 2) != byte_order_mark) file_.fail("a section has no byte order");
    }
    const std::uint32_t length = word(start, 1);
    if (length < block_overhead || length % 4 != 0) {
      file_.fail(fmt::format("no block can be {} bytes long", length));
    }
    const Bytes block = file_.record(length);
    if (word(block.last(4), 0) != length) file_.fail("a block's two lengths differ");
    return {.type = type, .body = block.subspan(8, length - block_overhead)};
  }

  template <std::invocable<std::uint16_t, Bytes> Visit>
  void for_each_option(Bytes options, const Visit& visit) const {
    while (options.size() >= 4) {
      const auto code = file_.number<std::uint16_t>(options, 0);
      const auto size = file_.number<std::uint16_t>(options, 2);
      if (code == end_of_options) return;
      require_size(options, 4 + padded(size));
      visit(code, options.subspan(4, size));
      options = options.subspan(4 + padded(size));
    }
  }

  // Returns its options.
  Bytes begin_section(Bytes body) {
    require_size(body, 16);
    if (const auto version = file_.number<std::uint16_t>(body, 4); version != 1) {
      file_.fail(fmt::format("this is pcapng of version {}, and only 1 can be read", version));
    }
    sources_.clear();
    return body.subspan(16);
  }

  void add_interface(Bytes body) {
    require_size(body, 8);
    if (sources_.size() == most_interfaces) file_.fail("a section has at most 65,536 interfaces");
    Source source{.link = LinkType{file_.number<std::uint16_t>(body, 0)},
                  .snap_length = word(body, 1)};
    for_each_option(body.subspan(8), [&](std::uint16_t code, Bytes value) {
      if (code == time_resolution_option && value.size() == 1) {
        source.ticks_a_second = ticks_a_second(value[0]);
      } else if (code == time_offset_option && value.size() == 8) {
        source.first_second = static_cast<std::int64_t>(file_.number<std::uint64_t>(value, 0));
      }
    });
    sources_.push_back(source);
  }

  // The top bit chooses between powers of ten and of two.
  [[nodiscard]] std::uint64_t ticks_a_second(std::uint8_t resolution) const {
    const std::uint64_t base = resolution < 0x80 ? 10 : 2;
    std::uint64_t ticks = 1;
    for (unsigned power = resolution & 0x7FU; power > 0; --power) {
      if (__builtin_mul_overflow(ticks, base, &ticks))
        file_.fail("an interface's clock is too fine");
    }
    return ticks;
  }

  [[nodiscard]] const Source& source_at(std::uint32_t number) const {
    if (number >= sources_.size()) {
      file_.fail(fmt::format("a frame names interface {}, which was not declared", number));
    }
    return sources_[number];
  }

  [[nodiscard]] Time time_of(std::uint64_t ticks, const Source& source) const {
    std::int64_t seconds = 0;
    if (__builtin_add_overflow(ticks / source.ticks_a_second, source.first_second, &seconds)) {
      seconds = -1;
    }
    const double share = static_cast<double>(ticks % source.ticks_a_second) /
                         static_cast<double>(source.ticks_a_second);
    return file_.time(seconds, Duration{std::llround(share * 1e9)});
  }

  CapturedFrame packet(std::uint32_t type, Bytes body) {
    constexpr std::size_t header_size = 20;
    require_size(body, header_size);
    const std::uint32_t interface =
        type == enhanced_packet_block ? word(body, 0) : file_.number<std::uint16_t>(body, 0);
    const Source& source = source_at(interface);
    const std::uint32_t size = word(body, 3);
    require_size(body, header_size + padded(size));
    last_time_ = time_of((std::uint64_t{word(body, 1)} << 32U) | word(body, 2), source);

    CapturedFrame frame{.time = last_time_,
                        .bytes = body.subspan(header_size, size),
                        .bytes_cut = std::max(word(body, 4), size) - size,
                        .link = source.link,
                        .section = section_,
                        .interface = interface};
    for_each_option(body.subspan(header_size + padded(size)), [&](std::uint16_t code, Bytes value) {
      if (code == comment_option && frame.comment.empty()) frame.comment = value;
      if (code != flags_option || value.size() != 4) return;
      if ((word(value, 0) & direction_mask) == inbound) frame.direction = Direction::in;
      if ((word(value, 0) & direction_mask) == outbound) frame.direction = Direction::out;
    });
    return frame;
  }

  // It has no time of its own, and belongs to the first interface.
  [[nodiscard]] CapturedFrame simple_packet(Bytes body) const {
    require_size(body, 4);
    const Source& source = source_at(0);
    const std::uint32_t original_size = word(body, 0);
    const std::uint32_t size =
        source.snap_length == 0 ? original_size : std::min(original_size, source.snap_length);
    require_size(body.subspan(4), size);
    return {.time = last_time_,
            .bytes = body.subspan(4, size),
            .bytes_cut = original_size - size,
            .link = source.link,
            .section = section_};
  }

  CaptureFile& file_;
  std::vector<std::string> comments_;
  std::vector<Source> sources_;  // by interface
  std::uint64_t section_ = 0;
  Time last_time_;
};

}  // namespace

std::unique_ptr<CaptureFormat> open_as_pcapng(CaptureFile& file) {
  if (file.number<std::uint32_t>(file.record(4), 0) != section_header_block) return nullptr;
  return std::make_unique<PcapngFormat>(file);
}

}  // namespace triode

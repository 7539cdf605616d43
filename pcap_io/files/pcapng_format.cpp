// Reads pcapng. It does not use libpcap, which refuses a file whose interfaces differ in link type
// or snap length, or whose sections differ in byte order. Wireshark writes all of those.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "triode/pcap_io/files/capture_file.hpp"
#include "triode/pcap_io/files/pcapng.hpp"

namespace triode {
namespace {

using namespace pcapng;

constexpr std::size_t max_interfaces = 65'536;

constexpr bool is_packet(std::uint32_t type) {
  return type == enhanced_packet_block || type == obsolete_packet_block ||
         type == simple_packet_block;
}

// The top bit chooses between powers of ten and of two. Nothing, if 64 bits cannot count a second.
std::optional<std::uint64_t> ticks_a_second(std::uint8_t resolution) {
  const std::uint64_t base = resolution < 0x80 ? 10 : 2;
  std::uint64_t ticks = 1;
  for (unsigned power = resolution & 0x7FU; power > 0; --power) {
    if (__builtin_mul_overflow(ticks, base, &ticks)) return std::nullopt;
  }
  return ticks;
}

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
      const Bytes start = file_.record(block_overhead);
      if (is_pcap_header(start)) return false;
      if (is_large_and_unused(start)) {
        file_.skip_record(padded(word(start, 1)));
        continue;
      }
      const auto [type, body] = read_block();
      if (is_packet(type)) {
        frame = type == simple_packet_block ? simple_packet(body) : packet(type, body);
        return true;
      }
      if (type == section_header_block) begin_section(body);
      if (type == interface_block) add_interface(body);
    }
    return false;
  }

 private:
  struct Block {
    std::uint32_t type;
    Bytes body;
  };

  struct CaptureInterface {
    LinkType link;
    std::uint32_t snap_length = 0;  // zero for none
    std::uint32_t fcs_size = 0;
    std::optional<std::uint64_t> ticks_a_second = 1'000'000;
    std::int64_t first_second = 0;
  };

  [[nodiscard]] std::uint32_t word(Bytes bytes, std::size_t index) const {
    return file_.number<std::uint32_t>(bytes, 4 * index);
  }

  void require_size(Bytes bytes, std::size_t min) const {
    if (bytes.size() < min) file_.fail("a block is too short for what it claims to hold");
  }

  // Whether to skip a block that is too large to buffer, such as one of resolved names or
  // decryption secrets. Wireshark accepts those up to about this size.
  [[nodiscard]] bool is_large_and_unused(Bytes start) const {
    const std::uint32_t type = word(start, 0);
    const std::size_t length = word(start, 1);
    return length > CaptureFile::max_record.bytes && length <= mebibytes(129).bytes &&
           !is_packet(type) && type != section_header_block && type != interface_block;
  }

  Block read_block() {
    const Bytes start = file_.record(block_overhead);
    const std::uint32_t type = word(start, 0);  // a section's type is a palindrome
    if (type == section_header_block) {
      file_.set_big_endian(Field<std::uint32_t>{8}.get(start) == byte_order_mark);
      if (word(start, 2) != byte_order_mark) file_.fail("a section has no byte order");
    }
    if (word(start, 1) < block_overhead) {
      file_.fail(fmt::format("no block can be {} bytes long", word(start, 1)));
    }
    const std::size_t length = padded(word(start, 1));  // some writers leave the padding out of it
    const Bytes block = file_.record(length);
    if (padded(word(block.last(4), 0)) != length) file_.fail("a block's two lengths differ");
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

  // Returns the section header's options.
  Bytes begin_section(Bytes body) {
    require_size(body, 16);
    if (const auto version = file_.number<std::uint16_t>(body, 4); version != 1) {
      file_.fail(fmt::format("this is pcapng of version {}, and only 1 can be read", version));
    }
    interfaces_.clear();
    file_.begin_section();
    return body.subspan(16);
  }

  void add_interface(Bytes body) {
    require_size(body, 8);
    if (interfaces_.size() == max_interfaces) file_.fail("a section has at most 65,536 interfaces");
    CaptureInterface source{.link = LinkType{file_.number<std::uint16_t>(body, 0)},
                            .snap_length = word(body, 1)};
    for_each_option(body.subspan(8), [&](std::uint16_t code, Bytes value) {
      if (code == time_resolution_option && value.size() == 1) {
        source.ticks_a_second = ticks_a_second(value[0]);
      } else if (code == fcs_length_option && value.size() == 1) {
        // The specification says bits, and its example is in bytes. Files have both.
        source.fcs_size = value[0] < 8 ? value[0] : value[0] / 8U;
      } else if (code == time_offset_option && value.size() == 8) {
        source.first_second = static_cast<std::int64_t>(file_.number<std::uint64_t>(value, 0));
      }
    });
    interfaces_.push_back(source);
  }

  [[nodiscard]] const CaptureInterface& interface_at(std::uint32_t number) const {
    if (number >= interfaces_.size()) {
      file_.fail(fmt::format("a frame names interface {}, which was not declared", number));
    }
    return interfaces_[number];
  }

  static std::optional<Time> time_of(std::uint64_t ticks, const CaptureInterface& source) {
    if (!source.ticks_a_second) return std::nullopt;
    const std::uint64_t rate = *source.ticks_a_second;
    std::int64_t seconds = 0;
    if (__builtin_add_overflow(ticks / rate, source.first_second, &seconds)) return std::nullopt;
    const double share = static_cast<double>(ticks % rate) / static_cast<double>(rate);
    return CaptureFile::time(seconds, Duration{std::llround(share * 1e9)});
  }

  [[nodiscard]] CapturedFrame packet(std::uint32_t type, Bytes body) const {
    constexpr std::size_t header_size = 20;
    require_size(body, header_size);
    const std::uint32_t interface =
        type == enhanced_packet_block ? word(body, 0) : file_.number<std::uint16_t>(body, 0);
    const CaptureInterface& source = interface_at(interface);
    const std::uint32_t size = word(body, 3);
    require_size(body, header_size + padded(size));
    const auto time = time_of((std::uint64_t{word(body, 1)} << 32U) | word(body, 2), source);

    CapturedFrame frame{.time = time.value_or(Time{}),
                        .is_stamped = time.has_value(),
                        .bytes = body.subspan(header_size, size),
                        .bytes_cut = std::max(word(body, 4), size) - size,
                        .link = source.link,
                        .section = file_.section(),
                        .interface = interface};
    std::uint32_t fcs_size = source.fcs_size;
    for_each_option(body.subspan(header_size + padded(size)), [&](std::uint16_t code, Bytes value) {
      if (code == comment_option && frame.comment.empty()) frame.comment = value;
      if (code != flags_option || value.size() != 4) return;
      if ((word(value, 0) & direction_mask) == inbound) frame.direction = Direction::in;
      if ((word(value, 0) & direction_mask) == outbound) frame.direction = Direction::out;
      if (fcs_size_in_flags(word(value, 0)) > 0) fcs_size = fcs_size_in_flags(word(value, 0));
    });
    frame.remove_fcs(fcs_size);
    return frame;
  }

  // A simple packet block has no timestamp, and belongs to the first interface.
  [[nodiscard]] CapturedFrame simple_packet(Bytes body) const {
    require_size(body, 4);
    const CaptureInterface& source = interface_at(0);
    const std::uint32_t original_size = word(body, 0);
    const std::uint32_t size =
        source.snap_length == 0 ? original_size : std::min(original_size, source.snap_length);
    require_size(body.subspan(4), size);
    CapturedFrame frame{.is_stamped = false,
                        .bytes = body.subspan(4, size),
                        .bytes_cut = original_size - size,
                        .link = source.link,
                        .section = file_.section()};
    frame.remove_fcs(source.fcs_size);
    return frame;
  }

  CaptureFile& file_;
  std::vector<std::string> comments_;
  std::vector<CaptureInterface> interfaces_;  // by interface
};

}  // namespace

bool is_pcapng_header(Bytes record) {
  const std::uint32_t mark = Field<std::uint32_t>{8}.get(record);
  return Field<std::uint32_t>{0}.get(record) == section_header_block &&
         (mark == byte_order_mark || mark == network_order(byte_order_mark));
}

std::unique_ptr<CaptureFormat> open_as_pcapng(CaptureFile& file) {
  if (file.number<std::uint32_t>(file.record(4), 0) != section_header_block) return nullptr;
  return std::make_unique<PcapngFormat>(file);
}

}  // namespace triode

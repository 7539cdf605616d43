#include "triode/pcap_io/files/pcapng_writer.hpp"

#include <fmt/format.h>

#include <cstring>

#include "triode/emu_core/net/segments.hpp"
#include "triode/pcap_io/files/capture_file.hpp"
#include "triode/pcap_io/files/pcapng.hpp"

namespace triode {
namespace {

using namespace pcapng;

constexpr std::size_t option_size(std::size_t value_size) { return 4 + padded(value_size); }

// Fills a block in the file's own buffer. The fields must add up to the size that was given.
class BlockWriter {
 public:
  BlockWriter(SafeFile& file, std::uint32_t type, std::size_t body_size)
      : rest_{file.extend(block_overhead + body_size)} {
    const auto length = static_cast<std::uint32_t>(rest_.size());
    std::memcpy(rest_.last(sizeof length).data(), &length, sizeof length);
    add(type);
    add(length);
  }

  template <class T>
  void add(T value) {
    std::memcpy(take(sizeof value).data(), &value, sizeof value);
  }

  // Returns the place for the bytes.
  MutableBytes add_padded(std::size_t size) {
    const MutableBytes place = take(padded(size));
    if (!place.empty()) std::memset(place.last(4).data(), 0, 4);
    return place.first(size);
  }

  void add_option(std::uint16_t code, std::string_view value) {
    add(code);
    add(static_cast<std::uint16_t>(value.size()));
    std::ranges::copy(value, add_padded(value.size()).begin());
  }

 private:
  MutableBytes take(std::size_t size) {
    return std::exchange(rest_, rest_.subspan(size)).first(size);
  }

  MutableBytes rest_;
};

void write_section_header(SafeFile& file, std::span<const std::string> comments) {
  constexpr std::int64_t unknown_section_length = -1;
  constexpr std::string_view application = "Triode";
  std::size_t size = 16 + option_size(application.size()) + option_size(0);
  for (const std::string& comment : comments) size += option_size(comment.size());
  BlockWriter block{file, section_header_block, size};
  block.add(byte_order_mark);
  block.add<std::uint16_t>(1);  // version 1.0
  block.add<std::uint16_t>(0);
  block.add(unknown_section_length);
  block.add_option(application_option, application);
  for (const std::string& comment : comments) block.add_option(comment_option, comment);
  block.add_option(end_of_options, "");
}

void write_interface(SafeFile& file, std::string_view name) {
  constexpr std::string_view nanoseconds = "\x09";
  BlockWriter block{
      file, interface_block,
      8 + option_size(name.size()) + option_size(nanoseconds.size()) + option_size(0)};
  block.add(static_cast<std::uint16_t>(ethernet_link.value()));
  block.add<std::uint16_t>(0);
  block.add<std::uint32_t>(max_frame_size);
  block.add_option(name_option, name);
  block.add_option(time_resolution_option, nanoseconds);
  block.add_option(end_of_options, "");
}

}  // namespace

PcapngWriter::PcapngWriter(SafeFile& file, std::size_t ports, std::span<const std::string> comments)
    : file_{file} {
  write_section_header(file, comments);
  add_interfaces_up_to(ports);
}

void PcapngWriter::add_interfaces_up_to(std::size_t port) {
  while (interfaces_ < port) write_interface(file_, fmt::format("port{}", ++interfaces_));
}

void PcapngWriter::write(Port port, Time time, const Frame& frame,
                         std::optional<Direction> direction, std::string_view comment) {
  if (port.value() > interfaces_) add_interfaces_up_to(port.value());
  const auto stamp = static_cast<std::uint64_t>(time.time_since_epoch().count());
  const auto size = static_cast<std::uint32_t>(frame.size());
  const std::size_t options = (comment.empty() ? 0 : option_size(comment.size())) +
                              (direction ? option_size(sizeof inbound) : 0);
  BlockWriter block{file_, enhanced_packet_block,
                    20 + padded(size) + (options > 0 ? options + option_size(0) : 0)};
  block.add(port.value() - 1);
  block.add(static_cast<std::uint32_t>(stamp >> 32U));
  block.add(static_cast<std::uint32_t>(stamp));
  block.add(size);
  block.add(size + std::min(frame.marks().bytes_cut, UINT32_MAX - size));
  const MutableBytes bytes = block.add_padded(size);
  frame.read(0, bytes);
  if (frame.marks().checksum_unfinished) finish_checksum(bytes);
  if (!comment.empty()) block.add_option(comment_option, comment);
  if (direction) {
    block.add(flags_option);
    block.add<std::uint16_t>(sizeof inbound);
    block.add(direction == Direction::in ? inbound : outbound);
  }
  if (options > 0) block.add_option(end_of_options, "");
}

}  // namespace triode

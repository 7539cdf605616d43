#include "triode/pcap_io/files/pcapng_writer.hpp"

#include <fmt/core.h>

#include <cstring>

#include "triode/emu_core/net/segments.hpp"

#include "triode/pcap_io/files/capture_file.hpp"
#include "triode/pcap_io/files/pcapng.hpp"

namespace triode {

using namespace pcapng;

PcapngWriter::PcapngWriter(SafeFile& file, std::size_t ports, std::span<const std::string> comments)
    : file_{file} {
  constexpr std::int64_t unknown_section_length = -1;
  constexpr std::string_view nanoseconds = "\x09";
  begin_block(section_header_block);
  append(byte_order_mark);
  append<std::uint16_t>(1);  // version 1.0
  append<std::uint16_t>(0);
  append(unknown_section_length);
  append_option(application_option, "Triode");
  for (const std::string& comment : comments) append_option(comment_option, comment);
  append_option(end_of_options, "");
  end_block();

  for (std::size_t port = 1; port <= ports; ++port) {
    begin_block(interface_block);
    append(static_cast<std::uint16_t>(ethernet_link.value()));
    append<std::uint16_t>(0);
    append<std::uint32_t>(max_frame_size);
    append_option(name_option, fmt::format("port{}", port));
    append_option(time_resolution_option, nanoseconds);
    append_option(end_of_options, "");
    end_block();
  }
}

void PcapngWriter::write(Port port, Time time, const Frame& frame,
                         std::optional<Direction> direction, std::string_view comment) {
  const auto stamp = static_cast<std::uint64_t>(time.time_since_epoch().count());
  const auto size = static_cast<std::uint32_t>(frame.size());
  begin_block(enhanced_packet_block);
  append(port.value() - 1);
  append(static_cast<std::uint32_t>(stamp >> 32U));
  append(static_cast<std::uint32_t>(stamp));
  append(size);
  append(size + std::min(frame.marks().bytes_cut, UINT32_MAX - size));
  const MutableBytes bytes = append_padded(size);
  frame.read(0, bytes);
  if (frame.marks().checksum_unfinished) finish_checksum(bytes);
  if (!comment.empty()) append_option(comment_option, comment);
  if (direction) {
    append(flags_option);
    append<std::uint16_t>(sizeof inbound);
    append(direction == Direction::in ? inbound : outbound);
  }
  if (direction || !comment.empty()) append_option(end_of_options, "");
  end_block();
}

template <class T>
void PcapngWriter::append(T value) {
  block_.resize(block_.size() + sizeof value);
  std::memcpy(&block_[block_.size() - sizeof value], &value, sizeof value);
}

MutableBytes PcapngWriter::append_padded(std::size_t size) {
  const std::size_t start = block_.size();
  block_.resize(start + padded(size));
  return MutableBytes{block_}.subspan(start, size);
}

void PcapngWriter::append_option(std::uint16_t code, std::string_view value) {
  append(code);
  append(static_cast<std::uint16_t>(value.size()));
  std::ranges::copy(value, append_padded(value.size()).begin());
}

void PcapngWriter::begin_block(std::uint32_t type) {
  block_.clear();
  append(type);
  append<std::uint32_t>(0);  // the length, which end_block() knows
}

void PcapngWriter::end_block() {
  const auto length = static_cast<std::uint32_t>(block_.size() + sizeof(std::uint32_t));
  std::memcpy(&block_[sizeof(std::uint32_t)], &length, sizeof length);
  append(length);
  file_.write(block_);
}

}  // namespace triode

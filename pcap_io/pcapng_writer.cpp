#include "triode/pcap_io/pcapng_writer.hpp"

#include <fmt/core.h>

#include <cstring>

#include "triode/emu_core/net/segments.hpp"

namespace triode {
namespace {

constexpr std::uint32_t section_header_block = 0x0A0D0D0A;
constexpr std::uint32_t interface_block = 1;
constexpr std::uint32_t enhanced_packet_block = 6;
constexpr std::uint32_t byte_order_mark = 0x1A2B3C4D;
constexpr std::int64_t unknown_section_length = -1;
constexpr std::uint16_t ethernet_link = 1;

constexpr std::uint16_t end_of_options = 0;
constexpr std::uint16_t interface_name_option = 2;
constexpr std::uint16_t application_option = 4;
constexpr std::uint16_t time_resolution_option = 9;
constexpr std::string_view nanoseconds = "\x09";

}  // namespace

PcapngWriter::PcapngWriter(const std::filesystem::path& path, std::size_t ports) : file_{path} {
  begin_block(section_header_block);
  append(byte_order_mark);
  append<std::uint16_t>(1);  // version 1.0
  append<std::uint16_t>(0);
  append(unknown_section_length);
  append_option(application_option, "Triode");
  append_option(end_of_options, "");
  end_block();

  for (std::size_t port = 1; port <= ports; ++port) {
    begin_block(interface_block);
    append(ethernet_link);
    append<std::uint16_t>(0);
    append<std::uint32_t>(max_frame_size);
    append_option(interface_name_option, fmt::format("port{}", port));
    append_option(time_resolution_option, nanoseconds);
    append_option(end_of_options, "");
    end_block();
  }
}

void PcapngWriter::write(Port port, Time time, const Frame& frame) {
  const auto stamp = static_cast<std::uint64_t>(time.time_since_epoch().count());
  const auto size = static_cast<std::uint32_t>(frame.size());
  begin_block(enhanced_packet_block);
  append(port.value() - 1);
  append(static_cast<std::uint32_t>(stamp >> 32U));
  append(static_cast<std::uint32_t>(stamp));
  append(size);
  append(size + frame.marks().bytes_cut);
  const MutableBytes bytes = append_padded(size);
  frame.read(0, bytes);
  if (frame.marks().checksum_unfinished) finish_checksum(bytes);
  end_block();
}

template <class T>
void PcapngWriter::append(T value) {
  block_.resize(block_.size() + sizeof value);
  std::memcpy(&block_[block_.size() - sizeof value], &value, sizeof value);
}

MutableBytes PcapngWriter::append_padded(std::size_t size) {
  const std::size_t start = block_.size();
  block_.resize(start + ((size + 3) / 4 * 4));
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

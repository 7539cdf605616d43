#include "triode/pcap_io/live/segment_limits.hpp"

#include <bit>
#include <limits>

#include "triode/emu_core/net/transport.hpp"

namespace triode {
namespace {

constexpr std::size_t remembered_connections = 4093;  // a prime
constexpr std::size_t plain_tcp_header = 20;

// A key that is the same for both directions of a connection, as the sum of the addresses is.
std::uint64_t connection_of(const TransportHeader& tcp, Bytes frame, bool is_arrival) {
  const std::uint32_t ports = Field<std::uint32_t>{tcp.offset}.get(frame);
  return (std::uint64_t{tcp.addresses.sum()} << 32U) | (is_arrival ? std::rotl(ports, 16) : ports);
}

// The value of the MSS option, or zero if there is none.
std::uint16_t max_segment_size_in(Bytes options) {
  constexpr std::uint8_t end = 0;
  constexpr std::uint8_t padding = 1;
  constexpr std::uint8_t max_segment_size = 2;
  while (options.size() >= 4 && options[0] != end) {
    if (options[0] == max_segment_size) return Field<std::uint16_t>{2}.get(options);
    const std::size_t size = options[0] == padding ? 1 : std::max<std::size_t>(options[1], 2);
    options = options.subspan(std::min(size, options.size()));
  }
  return 0;
}

}  // namespace

void SegmentLimits::note_departure(const Frame& frame) {
  constexpr unsigned syn_flag = 0x02;
  std::array<std::uint8_t, Frame::max_headers> storage;
  const Bytes start = frame.view_start(storage);
  const auto tcp = TransportHeader::find(start, frame.size());
  if (!tcp || !tcp->is_tcp() || (start[tcp->offset + 13] & syn_flag) == 0) return;
  const std::uint64_t connection = connection_of(*tcp, start, false);
  entries_.resize(remembered_connections);
  entries_[connection % entries_.size()] = {
      .connection = connection,
      .max_segment_size = max_segment_size_in(
          start.first(tcp->payload_offset()).subspan(tcp->offset + plain_tcp_header))};
}

std::size_t SegmentLimits::limit_for(Bytes arrival) const {
  constexpr std::size_t none = std::numeric_limits<std::size_t>::max();
  const auto tcp = TransportHeader::find(arrival, arrival.size());
  if (!tcp || !tcp->is_tcp() || entries_.empty()) return none;
  const std::uint64_t connection = connection_of(*tcp, arrival, true);
  const Entry& entry = entries_[connection % entries_.size()];
  const std::size_t options = tcp->header_size - plain_tcp_header;
  return entry.connection == connection && entry.max_segment_size > options
             ? entry.max_segment_size - options
             : none;
}

}  // namespace triode

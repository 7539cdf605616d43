#include "triode/emu_core/net/nested_message.hpp"

#include <algorithm>
#include <array>

namespace triode {
namespace {

// Geneve's is the longest: UDP, its own 260 bytes with all options, and Ethernet with tags.
constexpr std::size_t max_tunnel_header = 320;

bool can_be_a_tunnel(IpProtocol protocol) {
  // IPv4, UDP, IPv6, GRE, MPLS and Ethernet.
  constexpr std::array carriers{4, 17, 41, 47, 137, 143};
  return std::ranges::count(carriers, static_cast<int>(protocol)) > 0;
}

// Scans for the next IP header whose length reaches the frame's end. It steps by two, because every
// tunnel's header has an even size.
std::optional<IpPacket> next_packet(Bytes frame, std::size_t from, std::size_t limit) {
  for (std::size_t offset = from; offset < std::min(frame.size(), limit); offset += 2) {
    const unsigned version = frame[offset] >> 4U;
    const std::size_t size = frame.size() - offset;
    if ((version != 4 && version != 6) || size < IpPacket::ipv6_header_size / 2) continue;
    const Bytes bytes = frame.subspan(offset);
    const std::size_t length = version == 4 ? size : size - IpPacket::ipv6_header_size;
    const auto field = version == 4 ? Ipv4View::total_length_field : IpPacket::ipv6_length_field;
    if (field.get(bytes) != (length > 0xFFFF ? 0 : length)) continue;
    const auto ipv4 = Ipv4View::at_start_of(bytes);
    if (version == 4 && !(ipv4 && ipv4->header_is_intact())) continue;
    if (auto packet = IpPacket::at(offset, frame, frame.size())) return packet;
  }
  return std::nullopt;
}

// Only Ethernet, VLAN tags and MPLS labels may precede the packet. Other headers, such as PPPoE,
// have a length field that segmentation would leave wrong.
std::optional<IpPacket> outermost_packet(Bytes frame) {
  constexpr int mpls = 0x8847;
  const auto ethernet = EthernetView::parse(frame);
  if (!ethernet) return std::nullopt;
  const EtherType type = ethernet->type();
  const bool has_more_tags = static_cast<int>(type) == mpls || type == EtherType::vlan;
  return has_more_tags ? next_packet(frame, ethernet->header_size(), max_tunnel_header)
                       : IpPacket::in(frame, frame.size());
}

// A backtracking search, because payload can look like an IP header by chance. The number of tries
// is limited, for a frame that is full of such look-alikes.
template <std::predicate<const IpPacket&> IsWanted>
class TunnelSearch {
 public:
  TunnelSearch(Bytes frame, IsWanted is_wanted, bool takes_innermost)
      : frame_{frame}, is_wanted_{is_wanted}, takes_innermost_{takes_innermost} {}

  std::optional<NestedMessage> run() {
    const auto packet = outermost_packet(frame_);
    return packet && enter(*packet) ? std::optional{message_} : std::nullopt;
  }

 private:
  bool enter(const IpPacket& packet) {
    if (!packet.is_whole || packet.end != frame_.size() || --tries_ < 0) return false;
    if (is_wanted_(packet)) return take(packet);
    if (can_be_a_tunnel(packet.protocol) && message_.tunnels.size() < NestedMessage::max_tunnels) {
      message_.tunnels.push_back(packet);
      const std::size_t limit = packet.payload_offset + max_tunnel_header;
      for (auto inner = next_packet(frame_, packet.payload_offset, limit); inner;
           inner = next_packet(frame_, inner->offset + 2, limit)) {
        if (enter(*inner)) return true;
      }
      message_.tunnels.pop_back();
    }
    return takes_innermost_ && take(packet);
  }

  bool take(const IpPacket& packet) {
    const auto transport = TransportHeader::in(packet, frame_, frame_.size());
    if (transport) message_.inner = *transport;
    return transport.has_value();
  }

  Bytes frame_;
  IsWanted is_wanted_;
  bool takes_innermost_;
  int tries_ = 16;
  NestedMessage message_;
};

}  // namespace

std::optional<NestedMessage> NestedMessage::at(std::size_t offset, Bytes frame) {
  const auto starts_at_offset = [&](const IpPacket& packet) {
    return packet.payload_offset == offset;
  };
  return TunnelSearch{frame, starts_at_offset, false}.run();
}

std::optional<NestedMessage> NestedMessage::find(Bytes frame, std::optional<IpProtocol> protocol) {
  const auto has_protocol = [&](const IpPacket& packet) { return packet.protocol == protocol; };
  return TunnelSearch{frame, has_protocol, !protocol}.run();
}

}  // namespace triode

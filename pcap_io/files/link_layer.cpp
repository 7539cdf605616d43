#include "triode/pcap_io/files/link_layer.hpp"

#include <algorithm>

#include "triode/emu_core/net/ip_packet.hpp"

namespace triode {
namespace {

// What a link layer's header says.
struct LinkHeader {
  std::size_t size = 0;
  EtherType type = EtherType::ipv4;
  std::optional<MacAddress> source;
  bool is_broadcast = false;
};

std::optional<LinkHeader> ip_after(std::size_t header_size, Bytes frame) {
  const unsigned version = frame.size() > header_size ? frame[header_size] >> 4U : 0;
  if (version != 4 && version != 6) return std::nullopt;
  return LinkHeader{.size = header_size, .type = version == 4 ? EtherType::ipv4 : EtherType::ipv6};
}

// A loopback header is an address family, in either byte order. The BSDs disagree on IPv6's number.
std::optional<LinkHeader> loopback(Bytes frame) {
  constexpr std::array ip_families{2, 10, 24, 28, 30};
  if (frame.size() < 4 || std::ranges::count(ip_families, frame[0] | frame[3]) == 0) {
    return std::nullopt;
  }
  return ip_after(4, frame);
}

// The layout of Linux's cooked capture header (SLL), which has two versions.
struct Cooked {
  std::size_t size;
  Field<std::uint16_t> protocol;
  Field<std::uint8_t> packet_type;
  Field<std::uint8_t> address_size;
  Field<MacAddress> address;
};
constexpr Cooked cooked_1{16, {14}, {1}, {5}, {6}};
constexpr Cooked cooked_2{20, {0}, {10}, {11}, {12}};

std::optional<LinkHeader> cooked(const Cooked& layout, const CapturedFrame& frame) {
  constexpr std::uint8_t broadcast = 1;
  constexpr std::uint16_t logical_link_control = 4;
  constexpr std::uint16_t first_ether_type = 0x600;
  const Bytes bytes = frame.bytes;
  if (bytes.size() < layout.size) return std::nullopt;

  std::size_t type = layout.protocol.get(bytes);
  if (type == logical_link_control && layout.address_size.get(bytes) == sizeof(MacAddress)) {
    type = bytes.size() - layout.size + frame.bytes_cut;  // Ethernet has a length here
    if (type >= first_ether_type) return std::nullopt;
  } else if (type < first_ether_type) {
    return std::nullopt;  // such as netlink or CAN
  }
  LinkHeader header{.size = layout.size,
                    .type = static_cast<EtherType>(type),
                    .is_broadcast = layout.packet_type.get(bytes) == broadcast};
  const MacAddress address = layout.address.get(bytes);
  if (layout.address_size.get(bytes) == sizeof address && address != MacAddress{}) {
    header.source = address;
  }
  return header;
}

std::optional<LinkHeader> link_header_of(const CapturedFrame& frame) {
  switch (frame.link.value()) {
    case 0:    // NULL
    case 108:  // LOOP
      return loopback(frame.bytes);
    case 12:  // RAW, as some systems once numbered it
    case 14:
    case 101:
    case 228:  // IPV4
    case 229:  // IPV6
      return ip_after(0, frame.bytes);
    case 113:
      return cooked(cooked_1, frame);
    case 276:
      return cooked(cooked_2, frame);
    default:
      return std::nullopt;
  }
}

struct Addresses {
  MacAddress source = MacAddress::derived_from({});
  MacAddress destination = MacAddress::broadcast();
};

Addresses derived_from_ip(EtherType type, Bytes packet) {
  if (type == EtherType::ipv4 && packet.size() >= Ipv4View::min_size) {
    const Ipv4Address to = Ipv4View::destination_field.get(packet);
    Addresses addresses{.source = MacAddress::derived_from(Ipv4View::source_field.get(packet))};
    if (to.is_unicast()) addresses.destination = MacAddress::derived_from(to);
    if (to.is_multicast()) addresses.destination = MacAddress::of_group(to);
    return addresses;
  }
  if (type == EtherType::ipv6 && packet.size() >= IpPacket::ipv6_header_size) {
    // From each address's last four bytes, as Ethernet itself does for a group (RFC 2464).
    Addresses addresses{MacAddress::derived_from(Field<Ipv4Address>{20}.get(packet)),
                        MacAddress::derived_from(Field<Ipv4Address>{36}.get(packet))};
    if (packet[24] == 0xFF) std::ranges::fill_n(addresses.destination.octets.begin(), 2, 0x33);
    return addresses;
  }
  return {};
}

}  // namespace

void convert_to_ethernet(CapturedFrame& frame, std::vector<std::uint8_t>& storage) {
  const auto header = link_header_of(frame);
  if (!header) return;
  const Bytes packet = frame.bytes.subspan(header->size);
  const Addresses derived = derived_from_ip(header->type, packet);

  storage.resize(EthernetView::untagged_size + packet.size());
  EthernetView::destination_field.set(
      storage, header->is_broadcast ? MacAddress::broadcast() : derived.destination);
  EthernetView::source_field.set(storage, header->source.value_or(derived.source));
  Field<EtherType>{EthernetView::tags_offset}.set(storage, header->type);
  std::ranges::copy(packet, storage.begin() + EthernetView::untagged_size);
  frame.bytes = storage;
  frame.link = ethernet_link;
}

}  // namespace triode

#include "triode/emu_core/net/headers.hpp"

#include <algorithm>

namespace triode {

VlanTags VlanTags::parse(Bytes bytes) {
  VlanTags tags;
  for (; tags.count_ < max_tags && bytes.size() >= tag_size; bytes = bytes.subspan(tag_size)) {
    const EtherType type{Field<std::uint16_t>{0}.get(bytes)};
    if (type != EtherType::vlan && type != EtherType::service_vlan) break;
    std::copy_n(bytes.begin(), tag_size, &tags.bytes_[tags.count_ * tag_size]);
    ++tags.count_;
  }
  return tags;
}

std::optional<EthernetView> EthernetView::parse(Bytes frame) {
  if (frame.size() < untagged_size) return std::nullopt;
  const EthernetView view{frame, VlanTags::parse(frame.subspan(tags_offset))};
  if (frame.size() < view.header_size()) return std::nullopt;
  return view;
}

std::optional<ArpView> ArpView::parse(const EthernetView& ethernet) {
  const Bytes bytes = ethernet.payload();
  if (ethernet.type() != EtherType::arp || bytes.size() < size ||
      kind_field.get(bytes) != ipv4_over_ethernet) {
    return std::nullopt;
  }
  return ArpView{bytes};
}

std::optional<Ipv4View> Ipv4View::parse(const EthernetView& ethernet) {
  const Bytes bytes = ethernet.payload();
  if (ethernet.type() != EtherType::ipv4 || bytes.size() < min_size) return std::nullopt;
  const Ipv4View view{bytes};
  if (version_and_size_field.get(bytes) >> 4U != 4 || view.header_size() < min_size ||
      view.header_size() > bytes.size()) {
    return std::nullopt;
  }
  return view;
}

Checksum ipv4_pseudo_header(Ipv4Address source, Ipv4Address destination, IpProtocol protocol,
                            std::size_t length) {
  constexpr Field<std::uint32_t> number{0};
  return Checksum{}
      .add_number(number.get(source.octets))
      .add_number(number.get(destination.octets))
      .add_number(static_cast<std::uint32_t>(protocol))
      .add_number(static_cast<std::uint32_t>(length));
}

namespace {

bool carries(const Ipv4View& ip, IpProtocol protocol, std::size_t header_size) {
  return ip.protocol() == protocol && !ip.is_fragment() && ip.payload().size() >= header_size &&
         ip.total_length() >= ip.header_size() + header_size;
}

}  // namespace

std::optional<IcmpView> IcmpView::parse(const Ipv4View& ip) {
  if (!carries(ip, IpProtocol::icmp, size)) return std::nullopt;
  return IcmpView{ip.payload()};
}

std::optional<UdpView> UdpView::parse(const Ipv4View& ip) {
  if (!carries(ip, IpProtocol::udp, size)) return std::nullopt;
  const std::size_t length = length_field.get(ip.payload());
  if (ip.header_size() + length != ip.total_length()) return std::nullopt;
  return UdpView{ip.payload().first(std::min(length, ip.payload().size()))};
}

}  // namespace triode

#include "triode/emu_core/net/headers.hpp"

#include <algorithm>

namespace triode {

VlanTags VlanTags::parse(Bytes bytes) {
  VlanTags tags;
  const std::size_t size = size_in(bytes);
  std::ranges::copy(bytes.first(size), tags.bytes_.begin());
  tags.count_ = static_cast<std::uint8_t>(size / tag_size);
  return tags;
}

std::optional<ArpView> ArpView::parse(const EthernetView& ethernet) {
  const Bytes bytes = ethernet.payload();
  if (ethernet.type() != EtherType::arp || bytes.size() < size ||
      kind_field.get(bytes) != ipv4_over_ethernet) {
    return std::nullopt;
  }
  return ArpView{bytes};
}

std::optional<IcmpView> IcmpView::parse(const Ipv4View& ip) {
  if (!ip.carries(IpProtocol::icmp, size)) return std::nullopt;
  return IcmpView{ip.payload()};
}

}  // namespace triode

#include "triode/emu_core/net/headers.hpp"

#include <algorithm>

#include "triode/emu_core/net/tcp.hpp"

namespace triode {
namespace {

// What is at hand of an IP packet's payload, without the frame's padding. A merged packet that is
// too long for its length field claims no payload, and ends with the frame.
template <class IpView>
Bytes unpadded_payload(const IpView& ip, std::size_t length_if_merged) {
  if (ip.total_length() == length_if_merged) return ip.payload();
  const std::size_t claimed = ip.total_length() - std::min(ip.total_length(), ip.header_size());
  return ip.payload().first(std::min(claimed, ip.payload().size()));
}

}  // namespace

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

std::optional<Ipv6View> Ipv6View::parse(const EthernetView& ethernet) {
  constexpr std::uint8_t hop_by_hop_options = 0;
  constexpr std::uint8_t routing = 43;
  constexpr std::uint8_t destination_options = 60;
  const Bytes bytes = ethernet.payload();
  if (ethernet.type() != EtherType::ipv6 || bytes.size() < min_size || bytes[0] >> 4U != 6)
    return std::nullopt;
  std::size_t size = min_size;
  std::uint8_t next = next_header_field.get(bytes);
  while (next == hop_by_hop_options || next == routing || next == destination_options) {
    if (size + 2 > bytes.size()) return std::nullopt;
    next = bytes[size];
    size += std::size_t{8} * (bytes[size + 1] + 1U);
  }
  if (size > bytes.size()) return std::nullopt;
  return Ipv6View{bytes, size, IpProtocol{next}};
}

std::optional<UdpView> UdpView::parse(const Ipv6View& ip) {
  if (ip.protocol() != IpProtocol::udp || ip.payload().size() < size) return std::nullopt;
  const std::size_t length = length_field.get(ip.payload());
  if (length < size || ip.header_size() + length != ip.total_length()) return std::nullopt;
  return UdpView{ip.payload().first(std::min(length, ip.payload().size()))};
}

std::optional<TcpView> TcpView::in(Bytes segment) {
  if (segment.size() < min_size) return std::nullopt;
  const TcpView view{segment};
  if (view.header_size() < min_size || view.header_size() > segment.size()) return std::nullopt;
  return view;
}

std::optional<TcpView> TcpView::parse(const Ipv4View& ip) {
  if (ip.protocol() != IpProtocol::tcp || ip.is_fragment()) return std::nullopt;
  return in(unpadded_payload(ip, 0));
}

std::optional<TcpView> TcpView::parse(const Ipv6View& ip) {
  if (ip.protocol() != IpProtocol::tcp) return std::nullopt;
  return in(unpadded_payload(ip, Ipv6View::min_size));
}

std::optional<Ecn> ecn_of(Bytes frame) {
  const auto ethernet = EthernetView::parse(frame);
  if (!ethernet) return std::nullopt;
  if (const auto ip = Ipv4View::parse(*ethernet)) return ip->ecn();
  if (const auto ip = Ipv6View::parse(*ethernet)) return ip->ecn();
  return std::nullopt;
}

void set_ecn(MutableBytes frame, Ecn ecn) {
  const auto ethernet = EthernetView::parse(frame);
  const auto before = ecn_of(frame);
  if (!ethernet || !before) return;
  const MutableBytes ip = frame.subspan(ethernet->header_size());
  const unsigned change = static_cast<unsigned>(*before) ^ static_cast<unsigned>(ecn);
  if (ethernet->type() == EtherType::ipv6) {
    Ipv6View::first_word_field.set(
        ip, Ipv6View::first_word_field.get(ip) ^ (change << Ipv6View::ecn_shift));
    return;
  }
  // By RFC 1624, so that a header that was damaged stays so.
  constexpr Field<std::uint16_t> first_word{0};
  const std::uint16_t old_word = first_word.get(ip);
  first_word.set(ip, static_cast<std::uint16_t>(old_word ^ change));
  Checksum sum;
  sum.add_number(static_cast<std::uint16_t>(~Ipv4View::checksum_field.get(ip)))
      .add_number(static_cast<std::uint16_t>(~old_word))
      .add_number(first_word.get(ip));
  Ipv4View::checksum_field.set(ip, sum.field());
}

}  // namespace triode

#include "triode/emu_core/net/datagram.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace triode {
namespace {

constexpr std::uint8_t plain_ipv4_header = 0x45;
constexpr std::uint16_t do_not_fragment = 0x4000;
constexpr std::uint8_t usual_time_to_live = 64;

std::uint16_t total_length(std::size_t header_size, std::size_t payload_size) {
  const std::size_t total = header_size + payload_size;
  if (total > 0xFFFF) throw std::length_error{"an IPv4 packet holds at most 65,535 bytes"};
  return static_cast<std::uint16_t>(total);
}

void set_ip_payload_size(MutableBytes ip_header, std::size_t payload_size) {
  Ipv4View::total_length_field.set(ip_header, total_length(ip_header.size(), payload_size));
  Ipv4View::checksum_field.set(ip_header, 0);
  Ipv4View::checksum_field.set(ip_header, Checksum{}.add(ip_header).field());
}

}  // namespace

HeaderWriter::HeaderWriter(const Route& route, EtherType type)
    : source_{route.from.ip}, destination_{route.to.ip} {
  const MutableBytes addresses = add(EthernetView::tags_offset);
  EthernetView::destination_field.set(addresses, route.to.mac);
  EthernetView::source_field.set(addresses, route.from.mac);
  std::ranges::copy(route.tags.bytes(), add(route.tags.bytes().size()).begin());
  Field<std::uint16_t>{0}.set(add(2), static_cast<std::uint16_t>(type));
}

void HeaderWriter::add_ipv4(IpProtocol protocol, std::size_t payload_size) {
  const MutableBytes header = add(Ipv4View::min_size);
  Ipv4View::version_and_size_field.set(header, plain_ipv4_header);
  Ipv4View::fragment_field.set(header, do_not_fragment);
  Ipv4View::time_to_live_field.set(header, usual_time_to_live);
  Ipv4View::protocol_field.set(header, static_cast<std::uint8_t>(protocol));
  Ipv4View::source_field.set(header, source_);
  Ipv4View::destination_field.set(header, destination_);
  const std::uint16_t total = total_length(header.size(), payload_size);
  Ipv4View::total_length_field.set(header, total);
  // From the values: to read back bytes that were just written stalls the processor.
  Checksum sum = ipv4_pseudo_header(source_, destination_, protocol, total);
  sum.add_number((unsigned{plain_ipv4_header} << 8U) + do_not_fragment +
                 (unsigned{usual_time_to_live} << 8U));
  Ipv4View::checksum_field.set(header, sum.field());
}

MutableBytes HeaderWriter::add(std::size_t size) {
  if (size > bytes_.size() - size_) throw std::length_error{"new headers hold at most 128 bytes"};
  return MutableBytes{bytes_}.subspan(std::exchange(size_, size_ + size), size);
}

Frame make_datagram(FramePool& pool, const Route& route, Bytes header, Payload payload,
                    Bytes trailer) {
  const std::size_t length = UdpView::size + header.size() + payload.size() + trailer.size();
  HeaderWriter headers{route, EtherType::ipv4};
  headers.add_ipv4(IpProtocol::udp, length);
  const Checksum pseudo_header =
      ipv4_pseudo_header(route.from.ip, route.to.ip, IpProtocol::udp, length);

  const MutableBytes udp = headers.add(UdpView::size);
  UdpView::source_port_field.set(udp, route.from.udp_port);
  UdpView::destination_port_field.set(udp, route.to.udp_port);
  UdpView::length_field.set(udp, static_cast<std::uint16_t>(length));
  UdpView::checksum_field.set(udp, pseudo_header.sum());
  std::ranges::copy(header, headers.add(header.size()).begin());

  Frame frame = pool.frame(headers.bytes(), std::move(payload), trailer);
  frame.marks().checksum_unfinished = true;
  return frame;
}

std::optional<DatagramView> DatagramView::parse(Bytes frame) {
  const auto ethernet = EthernetView::parse(frame);
  const auto ip = ethernet ? Ipv4View::parse(*ethernet) : std::nullopt;
  const auto udp = ip ? UdpView::parse(*ip) : std::nullopt;
  if (!ethernet || !ip || !udp) return std::nullopt;
  return DatagramView{.ethernet = *ethernet, .ip = *ip, .udp = *udp};
}

void DatagramView::resize(MutableBytes headers, std::size_t payload_size) const {
  const std::size_t length = UdpView::size + payload_size;
  set_ip_payload_size(headers.subspan(ethernet.header_size(), ip.header_size()), length);
  const MutableBytes udp_header = headers.subspan(udp_offset());
  UdpView::length_field.set(udp_header, static_cast<std::uint16_t>(length));
  UdpView::checksum_field.set(udp_header, ip.pseudo_header(length).sum());
}

}  // namespace triode

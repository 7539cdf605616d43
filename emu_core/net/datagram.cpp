#include "triode/emu_core/net/datagram.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "triode/emu_core/net/copy_bytes.hpp"

namespace triode {
namespace {

constexpr std::uint8_t plain_ipv4_header = 0x45;
constexpr std::uint16_t do_not_fragment = 0x4000;
constexpr std::uint8_t default_time_to_live = 64;

std::uint16_t total_length(std::size_t header_size, std::size_t payload_size) {
  const std::size_t total = header_size + payload_size;
  if (total > 0xFFFF) throw std::length_error{"an IPv4 packet holds at most 65,535 bytes"};
  return static_cast<std::uint16_t>(total);
}

std::size_t ethernet_size(const Route& route) {
  return EthernetView::untagged_size + route.tags.bytes().size();
}

void write_ethernet(MutableBytes header, const Route& route, EtherType type) {
  EthernetView::destination_field.set(header, route.to.mac);
  EthernetView::source_field.set(header, route.from.mac);
  copy_bytes(header.subspan(EthernetView::tags_offset), route.tags.bytes());
  Field<EtherType>{header.size() - 2}.set(header, type);
}

void write_ipv4(MutableBytes header, Ipv4Address source, Ipv4Address destination,
                IpProtocol protocol, std::size_t payload_size, Ecn ecn) {
  std::ranges::fill(header.first<Ipv4View::min_size>(), 0);
  Ipv4View::version_and_size_field.set(header, plain_ipv4_header);
  Ipv4View::traffic_class_field.set(header, static_cast<std::uint8_t>(ecn));
  Ipv4View::fragment_field.set(header, do_not_fragment);
  Ipv4View::time_to_live_field.set(header, default_time_to_live);
  Ipv4View::protocol_field.set(header, static_cast<std::uint8_t>(protocol));
  Ipv4View::source_field.set(header, source);
  Ipv4View::destination_field.set(header, destination);
  const std::uint16_t total = total_length(header.size(), payload_size);
  Ipv4View::total_length_field.set(header, total);
  // The checksum is computed from the values, because reading back bytes that were just written
  // stalls the processor.
  Checksum sum = ipv4_pseudo_header(source, destination, protocol, total);
  sum.add_number((unsigned{plain_ipv4_header} << 8U) + static_cast<unsigned>(ecn) +
                 do_not_fragment + (unsigned{default_time_to_live} << 8U));
  Ipv4View::checksum_field.set(header, sum.field());
}

}  // namespace

HeaderWriter::HeaderWriter(const Route& route, EtherType type)
    : source_{route.from.ip}, destination_{route.to.ip}, ecn_{route.ecn} {
  write_ethernet(add(ethernet_size(route)), route, type);
}

void HeaderWriter::add_ipv4(IpProtocol protocol, std::size_t payload_size) {
  write_ipv4(add(Ipv4View::min_size), source_, destination_, protocol, payload_size, ecn_);
}

MutableBytes HeaderWriter::add(std::size_t size) {
  if (size > bytes_.size() - size_) throw std::length_error{"new headers hold at most 128 bytes"};
  return MutableBytes{bytes_}.subspan(std::exchange(size_, size_ + size), size);
}

Frame make_datagram(FramePool& pool, const Route& route, Bytes header, Payload payload,
                    Bytes trailer) {
  const std::size_t length = UdpView::size + header.size() + payload.size() + trailer.size();
  const std::size_t ip_offset = ethernet_size(route);
  const std::size_t udp_offset = ip_offset + Ipv4View::min_size;
  Frame frame =
      pool.blank_frame(udp_offset + UdpView::size + header.size(), std::move(payload), trailer);
  const MutableBytes headers = frame.edit_headers();
  write_ethernet(headers.first(ip_offset), route, EtherType::ipv4);
  write_ipv4(headers.subspan(ip_offset, Ipv4View::min_size), route.from.ip, route.to.ip,
             IpProtocol::udp, length, route.ecn);

  const Checksum pseudo_header =
      ipv4_pseudo_header(route.from.ip, route.to.ip, IpProtocol::udp, length);
  const MutableBytes udp = headers.subspan(udp_offset, UdpView::size);
  UdpView::source_port_field.set(udp, route.from.udp_port);
  UdpView::destination_port_field.set(udp, route.to.udp_port);
  UdpView::length_field.set(udp, static_cast<std::uint16_t>(length));
  UdpView::checksum_field.set(udp, pseudo_header.sum());
  copy_bytes(headers.last(header.size()), header);
  frame.marks().checksum_unfinished = true;
  return frame;
}

void DatagramView::resize(MutableBytes headers, std::size_t payload_size) const {
  const std::size_t length = UdpView::size + payload_size;
  const MutableBytes ip_header = headers.subspan(ethernet.header_size(), ip.header_size());
  Ipv4View::total_length_field.set(ip_header, total_length(ip_header.size(), length));
  Ipv4View::checksum_field.set(ip_header, 0);
  Ipv4View::checksum_field.set(ip_header, Checksum{}.add(ip_header).field());
  const MutableBytes udp_header = headers.subspan(udp_offset());
  UdpView::length_field.set(udp_header, static_cast<std::uint16_t>(length));
  UdpView::checksum_field.set(udp_header, ip.pseudo_header(length).sum());
}

}  // namespace triode

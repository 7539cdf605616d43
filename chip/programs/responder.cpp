#include "triode/chip/programs/responder.hpp"

namespace triode {
namespace {

constexpr DropReason no_service{"no_service"};

Route reply_route(const EthernetView& ethernet, const SwitchAddress& self, Ipv4Address asker) {
  return {.from = {.mac = self.mac, .ip = self.ip},
          .to = {.mac = ethernet.source(), .ip = asker},
          .tags = ethernet.tags()};
}

void emit_arp(Thread& thread, Port port, const Route& route, std::uint16_t operation,
              MacAddress target) {
  HeaderWriter headers{route, EtherType::arp};
  const MutableBytes arp = headers.add(ArpView::size);
  ArpView::kind_field.set(arp, ArpView::ipv4_over_ethernet);
  ArpView::operation_field.set(arp, operation);
  ArpView::sender_mac_field.set(arp, route.from.mac);
  ArpView::sender_ip_field.set(arp, route.from.ip);
  ArpView::target_mac_field.set(arp, target);
  ArpView::target_ip_field.set(arp, route.to.ip);
  thread.emit(port, headers.bytes());
}

Verdict answer_ping(PacketThread& thread, const Route& route, const EthernetView& ethernet,
                    const Ipv4View& ip) {
  const auto request = IcmpView::parse(ip);
  if (!request || request->type() != IcmpView::Type::echo_request) return drop(no_service);

  const std::size_t data_offset = ethernet.header_size() + ip.header_size() + IcmpView::size;
  const std::size_t data_size = ip.total_length() - ip.header_size() - IcmpView::size;
  const Checksum data_sum = thread.sum_packet({}, data_offset, data_size);
  const auto with_data = [&](Bytes icmp) {
    return Checksum{}.add(icmp).add_number(data_sum.sum());
  };
  if (!with_data(ip.payload().first(IcmpView::size)).verifies()) return drop("bad_checksum");

  HeaderWriter headers{route, EtherType::ipv4};
  headers.add_ipv4(IpProtocol::icmp, IcmpView::size + data_size);
  const MutableBytes reply = headers.add(IcmpView::size);
  IcmpView::type_field.set(reply, static_cast<std::uint8_t>(IcmpView::Type::echo_reply));
  IcmpView::echo_id_field.set(reply, request->echo_id());
  IcmpView::checksum_field.set(reply, with_data(reply).field());
  thread.emit(thread.port(),
              thread.frames().frame(headers.bytes(), thread.part(data_offset, data_size)));
  return consume();
}

}  // namespace

std::optional<DropReason> fault_in(const PacketThread& thread, const EthernetView& ethernet,
                                   const Ipv4View& ip) {
  if (!ip.header_is_intact()) return DropReason{"bad_checksum"};
  if (ip.is_fragment()) return DropReason{"fragment"};
  if (thread.bytes_cut() > 0 || ethernet.header_size() + ip.total_length() > thread.size()) {
    return DropReason{"truncated"};
  }
  return std::nullopt;
}

std::optional<DropReason> fault_in(PacketThread& thread, const DatagramView& view) {
  if (const auto fault = fault_in(thread, view.ethernet, view.ip)) return fault;
  if (view.udp.checksum() == 0 || view.checksum_is_unfinished()) return std::nullopt;
  const std::size_t length = view.udp.length();
  const Checksum sum = thread.sum_packet(view.ip.pseudo_header(length), view.udp_offset(), length);
  return sum.verifies() ? std::nullopt : std::optional{DropReason{"bad_checksum"}};
}

void ask_by_arp(Thread& thread, Port port, const SwitchAddress& self, Ipv4Address wanted) {
  emit_arp(thread, port,
           {.from = {.mac = self.mac, .ip = self.ip},
            .to = {.mac = MacAddress::broadcast(), .ip = wanted}},
           ArpView::request, {});
}

std::optional<Verdict> respond(PacketThread& thread, const EthernetView& ethernet,
                               const SwitchAddress& self) {
  const auto arp = ArpView::parse(ethernet);
  if (arp && arp->is_request() && arp->target_ip() == self.ip) {
    emit_arp(thread, thread.port(), reply_route(ethernet, self, arp->sender_ip()), ArpView::reply,
             arp->sender_mac());
    return consume();
  }
  if (const auto ip = Ipv4View::parse(ethernet); ip && ip->destination() == self.ip) {
    if (const auto fault = fault_in(thread, ethernet, *ip)) return drop(*fault);
    return answer_ping(thread, reply_route(ethernet, self, ip->source()), ethernet, *ip);
  }
  if (ethernet.destination() == self.mac) return drop(no_service);
  return std::nullopt;
}

}  // namespace triode

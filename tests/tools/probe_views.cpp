// Logs what the views of IPv6 and TCP see in each packet, and marks it as having met congestion.
#include <triode/chip/firmware.hpp>

using namespace triode;

namespace {

template <class... Numbers>
std::string words(Numbers... numbers) {
  return ((' ' + std::to_string(static_cast<std::uint64_t>(numbers))) + ...);
}

template <class IpView>
std::string transport_in(const IpView& ip) {
  if (const auto udp = UdpView::parse(ip)) return words(udp->source_port(), udp->payload().size());
  const auto tcp = TcpView::parse(ip);
  if (!tcp) return "";
  return words(tcp->source_port(), tcp->destination_port(), tcp->sequence(), tcp->acknowledgment(),
               tcp->has(TcpView::Flag::syn), tcp->has(TcpView::Flag::ece), tcp->window(),
               tcp->options().size(), tcp->payload().size());
}

class Views : public Program {
 public:
  Verdict on_packet(PacketThread& thread) override {
    const auto ethernet = EthernetView::parse(thread.head());
    if (const auto v4 = ethernet ? Ipv4View::parse(*ethernet) : std::nullopt) {
      thread.log(to_string(v4->source()) + words(v4->ecn()) + transport_in(*v4));
    } else if (const auto v6 = ethernet ? Ipv6View::parse(*ethernet) : std::nullopt) {
      thread.log(to_string(v6->source()) + words(v6->ecn(), v6->flow_label(), v6->hop_limit()) +
                 transport_in(*v6));
    } else {
      thread.log("other");
    }
    thread.set_ecn(Ecn::congestion);
    return forward(Port{2});
  }
};

}  // namespace

TRIODE_PROGRAM("views", Views)

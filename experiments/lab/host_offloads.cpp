#include "triode/experiments/lab/host_offloads.hpp"

#include <fmt/format.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <netinet/udp.h>
#include <poll.h>

#include "triode/pcap_io/live/ethtool.hpp"
#include "triode/platform/system/namespaces.hpp"
#include "triode/platform/system/sockets.hpp"

namespace triode {
namespace {

// In a new namespace, where nothing else can come.
bool receives_merged_udp_on_loopback() {
  const InterfaceProbe probe;
  probe.bring_up("lo");
  const Descriptor listener = open_packet_socket();
  checked(set_option(listener, SOL_PACKET, PACKET_VNET_HDR, 1), "use virtio headers");
  const sockaddr_ll everywhere{.sll_family = AF_PACKET,
                               .sll_protocol = network_order(std::uint16_t{ETH_P_ALL})};
  checked(::bind(listener.get(), as_sockaddr(everywhere), sizeof everywhere), "bind a socket");

  constexpr int segment_size = 100;
  constexpr std::uint16_t discard_port = 9;
  std::array<std::uint8_t, std::size_t{4} * segment_size> bytes{};
  const Descriptor sender = open_udp_socket();
  const sockaddr_in to = socket_address({{127, 0, 0, 1}}, discard_port);
  pollfd arrival{.fd = listener.get(), .events = POLLIN};
  iovec place = as_iovec(bytes);
  msghdr message{.msg_iov = &place, .msg_iovlen = 1};
  return set_option(sender, SOL_UDP, UDP_SEGMENT, segment_size) == 0 &&
         ::sendto(sender.get(), bytes.data(), bytes.size(), 0, as_sockaddr(to), sizeof to) > 0 &&
         ::poll(&arrival, 1, 1000) > 0 && ::recvmsg(listener.get(), &message, 0) > 0;
}

}  // namespace

HostOffloads HostOffloads::for_packet_sockets() {
  HostOffloads offloads;
  NetworkNamespace{}.visit([&] {
    if (!receives_merged_udp_on_loopback()) offloads.unfit_.emplace_back("tx-udp-segmentation");
  });
  return offloads;
}

HostOffloads HostOffloads::for_libpcap() { return {}; }

std::vector<std::string> HostOffloads::apply_to(const std::string& interface) const {
  const InterfaceProbe probe;
  std::vector<std::string> turned_off;
  for (const std::string& feature : unfit_) {
    if (turn_feature_off(probe, interface, feature)) turned_off.push_back(feature);
  }
  return turned_off;
}

PrepareReport prepare_interface(const std::string& interface) {
  if (!InterfaceProbe{}.state_of(interface)) {
    throw RunError{
        fmt::format("interface '{}' does not exist; run this on the host that has it", interface)};
  }
  return {interface, HostOffloads::for_packet_sockets().apply_to(interface)};
}

}  // namespace triode

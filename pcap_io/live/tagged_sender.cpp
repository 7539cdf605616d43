#include "triode/pcap_io/live/tagged_sender.hpp"

#include <linux/if_ether.h>
#include <linux/if_tun.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <linux/tc_act/tc_mirred.h>

#include <array>

#include "triode/pcap_io/live/interface.hpp"
#include "triode/pcap_io/live/tap.hpp"
#include "triode/platform/system/sockets.hpp"

namespace triode {
namespace {

constexpr std::uint32_t ingress_handle = TC_H_MAKE(TC_H_INGRESS, 0U);
constexpr int as_new = NLM_F_CREATE | NLM_F_EXCL;

// tc qdisc add dev TAP ingress
NetlinkRequest ingress_queue(int tap) {
  NetlinkRequest request{
      RTM_NEWQDISC, as_new,
      tcmsg{.tcm_ifindex = tap, .tcm_handle = ingress_handle, .tcm_parent = TC_H_INGRESS}};
  request.add_text(TCA_KIND, "ingress");
  return request;
}

// tc filter add dev TAP ingress u32 action mirred egress redirect dev INTERFACE
NetlinkRequest redirection(int tap, int interface) {
  const std::uint32_t any_protocol = network_order(std::uint16_t{ETH_P_ALL});
  NetlinkRequest request{
      RTM_NEWTFILTER, as_new,
      tcmsg{.tcm_ifindex = tap, .tcm_parent = ingress_handle, .tcm_info = any_protocol}};
  request.add_text(TCA_KIND, "u32");
  const auto add_action = [&] {
    request.add_text(TCA_ACT_KIND, "mirred");
    request.nest(TCA_ACT_OPTIONS, [&] {
      request.add(TCA_MIRRED_PARMS, tc_mirred{.action = TC_ACT_STOLEN,
                                              .eaction = TCA_EGRESS_REDIR,
                                              .ifindex = static_cast<std::uint32_t>(interface)});
    });
  };
  request.nest(TCA_OPTIONS, [&] {
    const std::array<std::uint8_t, sizeof(tc_u32_sel)> match_all{TC_U32_TERMINAL};  // no keys
    request.add(TCA_U32_SEL, match_all);
    request.nest(TCA_U32_ACT, [&] { request.nest(1, add_action); });
  });
  return request;
}

}  // namespace

bool TaggedSender::is_needed_for(const Frame& frame, const VirtioHeader& offload, std::size_t mtu) {
  const std::size_t size =
      offload.is_merged() ? std::size_t{offload.headers_size} + offload.segment_size : frame.size();
  const std::size_t plain_limit = mtu + EthernetView::untagged_size;
  if (size <= plain_limit) return false;
  std::array<std::uint8_t, EthernetView::untagged_size> start{};
  const EtherType outer = Field<EtherType>{EthernetView::tags_offset}.get(frame.read_start(start));
  return outer != EtherType::vlan || size > plain_limit + VlanTags::tag_size;
}

TaggedSender::TaggedSender(int interface_index) {
  std::string name = "triode%d";
  tap_ = open_tap(name, IFF_VNET_HDR);
  if (!tap_.is_open()) throw_system_error("make a tap");
  silence_ipv6_on(name);
  const InterfaceProbe probe;
  probe.bring_up(name, IFF_NOARP);
  const int tap = probe.state_of(name).value_or(InterfaceState{}).index;
  const NetlinkSocket netlink;
  if (!netlink.ask(ingress_queue(tap)) || !netlink.ask(redirection(tap, interface_index))) {
    throw_system_error("redirect a tap's frames");
  }
}

bool TaggedSender::send(const Frame& frame, const VirtioHeader& offload) const {
  const std::array pieces{as_iovec(bytes_of(std::span{&offload, 1})), as_iovec(frame.headers()),
                          as_iovec(frame.payload().bytes()), as_iovec(frame.trailer())};
  return ::writev(tap_.get(), pieces.data(), pieces.size()) >= 0;
}

}  // namespace triode

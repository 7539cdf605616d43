// flood INTERFACE FROM_MAC TO_MAC sends 64-byte frames as fast as it can, until it is killed.
#include <linux/if_packet.h>

#include <array>
#include <span>

#include "triode/emu_core/net/headers.hpp"
#include "triode/pcap_io/live/interface.hpp"
#include "triode/platform/system/sockets.hpp"

namespace triode {
namespace {

[[noreturn]] void flood(const std::string& interface, MacAddress from, MacAddress to) {
  constexpr std::uint16_t for_experiments = 0x88B5;  // so the receiver counts it, and does no more
  std::array<std::uint8_t, 64> frame{};
  EthernetView::destination_field.set(frame, to);
  EthernetView::source_field.set(frame, from);
  Field<std::uint16_t>{EthernetView::tags_offset}.set(frame, for_experiments);

  const auto state = InterfaceProbe{}.state_of(interface);
  if (!state) throw InputError{"there is no interface " + interface};
  const Descriptor socket = open_packet_socket();
  const sockaddr_ll address{.sll_family = AF_PACKET, .sll_ifindex = state->index};
  checked(::bind(socket.get(), as_sockaddr(address), sizeof address), "bind to the interface");

  iovec piece = as_iovec(frame);
  std::array<mmsghdr, 64> batch{};
  batch.fill({.msg_hdr = {.msg_iov = &piece, .msg_iovlen = 1}});
  log_note("sending");
  for (;;) ::sendmmsg(socket.get(), batch.data(), batch.size(), 0);
}

}  // namespace
}  // namespace triode

int main(int count, char** arguments) {
  using triode::MacAddress;
  try {
    const std::span words{arguments, static_cast<std::size_t>(count)};
    if (words.size() != 4) throw triode::InputError{"give INTERFACE FROM_MAC TO_MAC"};
    triode::flood(words[1], MacAddress::parse(words[2]), MacAddress::parse(words[3]));
  } catch (const std::exception& error) {
    triode::log_note(std::string{"error: "} + error.what());
    return 1;
  }
}

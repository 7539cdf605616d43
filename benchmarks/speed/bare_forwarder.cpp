// bare_forwarder INTERFACE INTERFACE copies frames between the two, and does nothing else: the
// least delay that any switch in user space can have, if it sleeps while it waits.
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <poll.h>

#include <array>
#include <span>

#include "triode/pcap_io/live/interface.hpp"
#include "triode/platform/system/sockets.hpp"

namespace triode {
namespace {

Descriptor attach(const std::string& interface) {
  const auto state = InterfaceProbe{}.state_of(interface);
  if (!state) throw InputError{"there is no interface " + interface};
  Descriptor socket = open_packet_socket();
  checked(set_option(socket, SOL_PACKET, PACKET_IGNORE_OUTGOING, 1), "ignore outgoing frames");
  const sockaddr_ll address{.sll_family = AF_PACKET,
                            .sll_protocol = network_order(std::uint16_t{ETH_P_ALL}),
                            .sll_ifindex = state->index};
  checked(::bind(socket.get(), as_sockaddr(address), sizeof address), "bind to the interface");
  return socket;
}

[[noreturn]] void forward_between(const Descriptor& one, const Descriptor& other) {
  std::array ports{pollfd{.fd = one.get(), .events = POLLIN},
                   pollfd{.fd = other.get(), .events = POLLIN}};
  std::array<std::uint8_t, ETH_FRAME_LEN> frame{};
  log_note("ready");
  for (;;) {
    checked(::poll(ports.data(), ports.size(), -1), "wait for a frame");
    const std::size_t in = ports[0].revents != 0 ? 0 : 1;
    const ssize_t size = ::recv(ports.at(in).fd, frame.data(), frame.size(), 0);
    if (size > 0) ::send(ports.at(1 - in).fd, frame.data(), static_cast<std::size_t>(size), 0);
  }
}

}  // namespace
}  // namespace triode

int main(int count, char** arguments) {
  try {
    const std::span words{arguments, static_cast<std::size_t>(count)};
    if (words.size() != 3) throw triode::InputError{"give two interfaces"};
    triode::forward_between(triode::attach(words[1]), triode::attach(words[2]));
  } catch (const std::exception& error) {
    triode::log_note(std::string{"error: "} + error.what());
    return 1;
  }
}

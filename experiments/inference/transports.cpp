#include "triode/experiments/inference/transports.hpp"

#include <cerrno>

#include "triode/experiments/sim/simulated_host.hpp"
#include "triode/node/switch/switch_node.hpp"
#include "triode/platform/system/event_loop.hpp"
#include "triode/platform/system/sockets.hpp"

namespace triode {
namespace {

using photonics::InferenceClient;

std::uint64_t outcome_of(const InferenceClient& client, std::string_view advice_on_timeout) {
  const auto& failure = client.failure();
  if (!failure) return client.resent();
  if (failure->is_rejection) throw InputError{failure->cause};
  throw RunError{fmt::format("{}; {}", failure->cause, advice_on_timeout)};
}

// The switch does not reassemble IP fragments, so an oversized request must fail at the sender.
Descriptor socket_to(Ipv4Address server, std::uint16_t udp_port) {
  Descriptor socket = open_udp_socket();
  const sockaddr_in address = socket_address(server, udp_port);
  checked(::connect(socket.get(), as_sockaddr(address), sizeof address),
          fmt::format("reach {}", to_string(server)));
  set_option(socket, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO);
  grow_receive_buffer(socket, mebibytes(4));
  return socket;
}

}  // namespace

std::uint64_t ask_in_virtual_time(const SwitchConfig& config, std::uint16_t udp_port,
                                  const ClientTask& task) {
  constexpr Ipv4Address own_ip{{10, 0, 0, 1}};
  FramePool frames;
  VirtualClock clock;
  std::optional<SimulatedHost> host;  // which must outlive the switch
  SwitchNode node{clock, frames, config, {}};
  EmulatedPort& port = node.add_port(Port{1}, "client");
  port.plug(
      host.emplace(frames, SwitchAddress{own_ip, MacAddress::derived_from(own_ip)}, port, Port{1}));
  node.start();

  SimulatedHost::Ends ends{.to = config.core.address.value_or(SwitchAddress{}).ip,
                           .their_port = udp_port};
  const auto send = [&](Bytes datagram) {
    host->transmit(ends, {}, frames.payload(datagram), {});
    port.end_batch();
  };
  InferenceClient client{clock, task.images, task.settings, {send, task.on_answer, [] {}}};
  ends.own_port = host->listen([&](const Frame& frame, const DatagramView& view) {
    client.receive(frame.slice(view.payload_offset(), view.payload_size()).bytes());
  });
  while (!client.has_ended()) clock.run_until(clock.next_alarm().value_or(clock.now()));
  return outcome_of(client, "see the settings given with --set, or raise --deadline");
}

std::uint64_t ask_over_udp(Ipv4Address server, std::uint16_t udp_port, const ClientTask& task) {
  const Descriptor socket = socket_to(server, udp_port);
  // Send errors other than EMSGSIZE are treated as packet loss.
  const auto send = [&](Bytes datagram) {
    if (::send(socket.get(), datagram.data(), datagram.size(), 0) >= 0 || errno != EMSGSIZE) return;
    throw InputError{
        fmt::format("a request needs an MTU of {}, and the way to {} has {}; raise that",
                    Ipv4View::min_size + UdpView::size + datagram.size(), to_string(server),
                    get_option(socket, IPPROTO_IP, IP_MTU))};
  };
  EventLoop loop;
  InferenceClient client{
      loop, task.images, task.settings, {send, task.on_answer, [&] { loop.stop(); }}};
  std::vector<std::uint8_t> buffer(UINT16_MAX);
  const Watch watch{loop, socket.get(), [&] {
                      const ssize_t size = ::recv(socket.get(), buffer.data(), buffer.size(), 0);
                      if (size >= 0)
                        client.receive(Bytes{buffer}.first(static_cast<std::size_t>(size)));
                    }};
  loop.run();
  return outcome_of(client, fmt::format("does a switch at {} run `lightning`, on the UDP port {}?",
                                        to_string(server), udp_port));
}

}  // namespace triode

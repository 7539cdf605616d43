#include "triode/experiments/inference/transports.hpp"

#include "triode/experiments/sim/simulated_host.hpp"
#include "triode/host/live_socket.hpp"
#include "triode/node/switch/switch_node.hpp"

namespace triode {
namespace {

// The client, on whichever clock and socket.
class ClientRun : Pinned {
 public:
  ClientRun(Clock& clock, AppSocket& socket, UdpAddress server, std::size_t mtu,
            const ClientTask& task, std::function<void()> on_change)
      : runner{clock, socket, {.info = {.mtu = mtu}}, std::move(on_change)} {
    runner.load([&](Host& /*host*/) {
      return std::make_unique<photonics::InferenceClient>(server, task.images, task.settings,
                                                          task.on_answer, outcome_);
    });
  }

  // Returns how many requests were sent again.
  [[nodiscard]] std::uint64_t conclude(std::string_view cure_for_silence) const {
    if (const auto& fault = runner.fault()) throw RunError{*fault};
    const auto& failure = outcome_.failure;
    if (!failure) return outcome_.resent;
    if (failure->is_rejection) throw InputError{failure->cause};
    throw RunError{fmt::format("{}; {}", failure->cause, cure_for_silence)};
  }

 private:
  photonics::ClientOutcome outcome_;

 public:
  AppRunner runner;
};

}  // namespace

std::uint64_t ask_in_virtual_time(const SwitchConfig& config, std::uint16_t udp_port,
                                  const ClientTask& task) {
  constexpr Ipv4Address own_ip{{10, 0, 0, 1}};
  FramePool frames;
  VirtualClock clock;
  std::optional<SimulatedHost> host;  // which must outlive the switch
  SwitchNode node{clock, frames, config, {}};
  EmulatedPort& port = node.add_port(Port{1}, "client");
  port.plug(host.emplace(SimulatedHost::Context{clock, frames, false},
                         SwitchAddress{own_ip, MacAddress::derived_from(own_ip)}, port, Port{1}));
  node.start();

  SimulatedHost::Socket socket{*host};
  const UdpAddress server{config.core.address.value_or(SwitchAddress{}).ip, udp_port};
  ClientRun client{clock, socket, server, mtu_range.max, task, [&] { port.end_batch(); }};
  client.runner.begin();
  while (!client.runner.has_ended()) clock.run_until(clock.next_alarm().value_or(clock.now()));
  return client.conclude("see the settings given with --set, or raise --deadline");
}

std::uint64_t ask_over_udp(Ipv4Address server, std::uint16_t udp_port, const ClientTask& task) {
  const auto path = UdpDriver::Path::to(server, udp_port);
  if (!path) throw_system_error("reach " + to_string(server));
  // The switch joins no fragments.
  const std::size_t needed =
      Ipv4View::min_size + UdpView::size +
      photonics::Request::size_for(task.settings.model, task.images.at(0).size());
  if (needed > path->mtu) {
    throw InputError{
        fmt::format("a request needs an MTU of {}, and the way to {} has {}; raise that", needed,
                    to_string(server), path->mtu)};
  }
  EventLoop loop;
  LiveSocket socket{loop, path->local_address};
  std::optional<ClientRun> client;
  client.emplace(loop, socket, UdpAddress{server, udp_port}, path->mtu, task, [&] {
    if (client && client->runner.has_ended()) loop.stop();
  });
  client->runner.begin();
  loop.run();
  return client->conclude(fmt::format("does a switch at {} run `lightning`, on the UDP port {}?",
                                      to_string(server), udp_port));
}

}  // namespace triode

#include "triode/experiments/lab/udp_traffic.hpp"

#include "triode/platform/system/sockets.hpp"

namespace triode {
namespace {

sockaddr_in end_of(const Scenario& scenario, std::size_t flow) {
  const Ipv4Address address = scenario.topology().address(scenario.traffic[flow].to).ip;
  return socket_address(address, TrafficSource::port_of(flow));
}

// A socket stays in the namespace where it was made, whichever thread uses it.
Descriptor socket_in(const NetworkNamespace& space) {
  Descriptor socket;
  space.visit([&] { socket = open_udp_socket(); });
  return socket;
}

}  // namespace

UdpTraffic::Flow::Flow(UdpTraffic& owner, const Scenario& scenario, const Testbed& testbed,
                       std::size_t number)
    : sender{socket_in(testbed.space_of(scenario.traffic[number].from))},
      receiver{socket_in(testbed.space_of(scenario.traffic[number].to))},
      watch{owner.loop_, receiver.get(),
            [this] {
              while (::recv(receiver.get(), nullptr, 0, 0) >= 0) ++received;
            }},
      source{owner.loop_, scenario, number, [this](std::size_t size) {
               ::send(sender.get(), Payload::length_only(size).bytes().data(), size, 0);
             }} {
  const sockaddr_in address = end_of(scenario, number);
  grow_receive_buffer(receiver, mebibytes(4));
  checked(::bind(receiver.get(), as_sockaddr(address), sizeof address), "bind a UDP socket");
  checked(::connect(sender.get(), as_sockaddr(address), sizeof address), "aim a UDP socket");
}

UdpTraffic::UdpTraffic(const Scenario& scenario, const Testbed& testbed) {
  while (flows_.size() < scenario.traffic.size()) {
    flows_.emplace_back(*this, scenario, testbed, flows_.size());
  }
  if (!flows_.empty()) running_ = std::async(std::launch::async, [this] { loop_.run(); });
}

std::vector<TrafficOutcome> UdpTraffic::stop() {
  loop_.stop();
  if (running_.valid()) running_.get();
  std::vector<TrafficOutcome> outcomes;
  outcomes.reserve(flows_.size());
  for (const Flow& flow : flows_) outcomes.push_back({flow.source.sent(), flow.received});
  return outcomes;
}

}  // namespace triode

// ns3_star across|echo sends UDP over the star of star.toml in ns-3, and prints how many packets
// reached a socket. Each host sends to the next one, or to the hub, which sends the packet back.
#include <ns3/internet-stack-helper.h>
#include <ns3/ipv4-address-helper.h>
#include <ns3/ipv4-global-routing-helper.h>
#include <ns3/point-to-point-helper.h>
#include <ns3/simulator.h>
#include <ns3/string.h>
#include <ns3/udp-socket-factory.h>
#include <ns3/uinteger.h>

#include <iostream>
#include <span>
#include <string_view>
#include <vector>

namespace {

using namespace ns3;

constexpr std::uint32_t hosts = 6;
constexpr std::uint32_t datagram_size = 12 + (1024 * 4) + 60;
constexpr std::uint32_t packets_from_each = 30'000;
constexpr std::uint16_t udp_port = 12'000;
constexpr std::uint64_t gap_ns = 340;  // just under the links' rate

void send(Ptr<Socket> socket, InetSocketAddress to, std::uint32_t left) {
  socket->SendTo(Create<Packet>(datagram_size), 0, to);  // a length, with no bytes behind it
  if (left > 1) Simulator::Schedule(NanoSeconds(gap_ns), &send, socket, to, left - 1);
}

void receive(std::uint64_t* delivered, bool answers, Ptr<Socket> socket) {
  Address from;
  while (const Ptr<Packet> packet = socket->RecvFrom(from)) {
    ++*delivered;
    if (answers) socket->SendTo(Create<Packet>(packet->GetSize()), 0, from);
  }
}

std::uint64_t simulate(bool echoes) {
  const NodeContainer nodes{hosts + 1};
  const Ptr<Node> hub = nodes.Get(hosts);
  InternetStackHelper{}.Install(nodes);
  PointToPointHelper cable;
  cable.SetDeviceAttribute("DataRate", StringValue{"100Gbps"});
  cable.SetDeviceAttribute("Mtu", UintegerValue{9000});
  cable.SetChannelAttribute("Delay", StringValue{"1us"});
  cable.DisableFlowControl();  // and with it the queueing discipline, which only costs time here
  Ipv4AddressHelper addresses{"10.0.0.0", "255.255.255.0"};
  std::vector<Ipv4InterfaceContainer> links(hosts);
  for (std::uint32_t host = 0; host < hosts; ++host) {
    links[host] = addresses.Assign(cable.Install(nodes.Get(host), hub));
    addresses.NewNetwork();
  }
  Ipv4GlobalRoutingHelper::PopulateRoutingTables();

  std::uint64_t delivered = 0;
  for (std::uint32_t node = 0; node <= hosts; ++node) {
    const auto socket = Socket::CreateSocket(nodes.Get(node), UdpSocketFactory::GetTypeId());
    socket->Bind(InetSocketAddress{Ipv4Address::GetAny(), udp_port});
    socket->SetRecvCallback(MakeBoundCallback(&receive, &delivered, node == hosts));
    if (node == hosts) break;
    const Ipv4Address to =
        echoes ? links[node].GetAddress(1) : links[(node + 1) % hosts].GetAddress(0);
    Simulator::ScheduleWithContext(node, Time{}, &send, socket, InetSocketAddress{to, udp_port},
                                   packets_from_each);
  }
  Simulator::Run();
  Simulator::Destroy();
  return delivered;
}

}  // namespace

int main(int count, char** arguments) {
  const std::span words{arguments, static_cast<std::size_t>(count)};
  const bool echoes = std::string_view{words.back()} == "echo";
  const std::uint64_t delivered = simulate(echoes);
  std::cout << delivered << '\n';
  return delivered == std::uint64_t{hosts} * packets_from_each * (echoes ? 2 : 1) ? 0 : 1;
}

#include "triode/experiments/lab/testbed.hpp"

#include <fstream>

#include "triode/experiments/lab/ip_command.hpp"
#include "triode/experiments/scenario/node_config.hpp"

namespace triode {
namespace {

constexpr Duration patience = std::chrono::seconds{60};

std::string interface_of(const Topology& topology, NodeId node, Port port) {
  return topology.node(node).is_switch ? fmt::format("port{}", port.value()) : "eth0";
}

Command switch_command(const Topology& topology, NodeId node, const LabOptions& options) {
  Command command{.arguments = {options.triode, "run", "--json"}};
  if (options.uses_libpcap) command.arguments.emplace_back("--io=pcap");
  for (std::size_t port = 1; port <= topology.link_ends(node).size(); ++port) {
    command.arguments.push_back(
        fmt::format("--interface={}@{}", port, interface_of(topology, node, Port{port})));
  }
  if (options.sockets) {
    const auto socket = *options.sockets / (topology.name(node) + ".sock");
    command.arguments.push_back("--control=" + socket.string());
  }
  return command;
}

NodeId switch_to_record(const Scenario& scenario, const Roles& roles) {
  if (scenario.jobs.empty()) return scenario.computing.models.at(0).node;
  return roles.at(scenario.jobs.front().id()).root();
}

}  // namespace

Testbed::Testbed(const Scenario& scenario, const Roles& roles, const LabOptions& options,
                 const SignalGuard& signals)
    : signals_{signals}, spaces_(scenario.topology().size()) {
  const std::vector<NodeId> nodes = nodes_with_firmware(scenario);
  add_links(
      scenario, nodes,
      options.uses_libpcap ? HostOffloads::for_libpcap() : HostOffloads::for_packet_sockets());
  for (const NodeId node : nodes) {
    const MemoryFile config{node_config(scenario, roles, node)};
    Command command = switch_command(scenario.topology(), node, options);
    command.arguments.push_back("--config=" + config.path());
    if (options.capture && node == switch_to_record(scenario, roles)) {
      command.arguments.push_back("--capture=" + options.capture->string());
    }
    command.inside = &space_of(node);
    command.passes_on = &config.descriptor();
    switches_.try_emplace(node, command, signals);
  }
  for (auto& [node, process] : switches_) process.await_log("ready", patience);
}

void Testbed::add_links(const Scenario& scenario, const std::vector<NodeId>& with_firmware,
                        const HostOffloads& offloads) {
  const Topology& topology = scenario.topology();
  const IpCommand ip{signals_};
  // With IPv6 on, the kernel would send on a switch's ports. A kernel without it has no such file.
  for (const NodeId node : with_firmware) {
    space_of(node).visit(
        [] { std::ofstream{"/proc/sys/net/ipv6/conf/default/disable_ipv6"} << 1; });
  }
  for (std::size_t index = 0; index < topology.size(); ++index) {
    const NodeId node{index};
    const NetworkNamespace& space = space_of(node);
    ip.run(space, {"link", "set", "lo", "up"});
    for (std::size_t port = 1; port <= topology.link_ends(node).size(); ++port) {
      const auto [peer, peer_port, cable] = topology.link_end(node, Port{port});
      const std::string name = interface_of(topology, node, Port{port});
      if (node < peer) {
        ip.add_veth({space, name}, {space_of(peer), interface_of(topology, peer, peer_port)},
                    scenario.mtu);
      }
      if (std::ranges::count(with_firmware, node) == 0) {
        const SwitchAddress address = topology.address(node);
        ip.run(space, {"link", "set", name, "address", to_string(address.mac)});
        ip.run(space, {"address", "add", to_string(address.ip) + "/8", "dev", name});
        space.visit([&] { offloads.apply_to(name); });
      }
      ip.run(space, {"link", "set", name, "up"});
    }
  }
}

std::vector<Process*> Testbed::switches() {
  std::vector<Process*> all;
  all.reserve(switches_.size());
  for (auto& [node, process] : switches_) all.push_back(&process);
  return all;
}

bool Testbed::has_lost_a_switch() const {
  return std::ranges::any_of(switches_, [](const auto& each) { return each.second.has_ended(); });
}

std::optional<Testbed::Loss> Testbed::take_lost_switch() {
  const auto lost =
      std::ranges::find_if(switches_, [](const auto& each) { return each.second.has_ended(); });
  if (lost == switches_.end()) return std::nullopt;
  Loss loss{.node = lost->first,
            .cause = lost->second.end(patience).failure.value_or("a signal told it to end")};
  switches_.erase(lost);
  return loss;
}

Testbed::Reports Testbed::stop() {
  for (const auto& [node, process] : switches_) process.send_signal(SIGTERM);
  Reports reports;
  for (auto& [node, process] : switches_) {
    reports[node] = Json::parse(process.finish(patience)).value_or(Json{}).as<SwitchReport>();
  }
  return reports;
}

}  // namespace triode

#include "triode/experiments/lab/testbed.hpp"

#include <fstream>

#include "triode/experiments/lab/ip_command.hpp"
#include "triode/experiments/scenario/node_config.hpp"
#include "triode/node/live/services.hpp"

namespace triode {
namespace {

constexpr Duration patience = std::chrono::seconds{60};

std::string interface_of(const Topology& topology, NodeId node, Port port) {
  return topology.node(node).is_switch ? fmt::format("port{}", port.value()) : "eth0";
}

std::filesystem::path socket_of(const Topology& topology, NodeId node,
                                const std::filesystem::path& folder) {
  return folder / (topology.name(node) + ".sock");
}

ProcessCommand switch_command(const Topology& topology, NodeId node, const LabOptions& options) {
  ProcessCommand command{.arguments = {options.triode, "run", "--json"}};
  if (options.uses_libpcap) command.arguments.emplace_back("--io=pcap");
  for (std::size_t port = 1; port <= topology.link_ends(node).size(); ++port) {
    command.arguments.push_back(
        fmt::format("--interface={}@{}", port, interface_of(topology, node, Port{port})));
  }
  if (options.sockets) {
    command.arguments.push_back("--control=" +
                                socket_of(topology, node, *options.sockets).string());
  }
  return command;
}

// With IPv6 on, the kernel sends frames of its own. A kernel without it has no such file.
void disable_ipv6(const NetworkNamespace& space) {
  space.visit([] { std::ofstream{"/proc/sys/net/ipv6/conf/default/disable_ipv6"} << 1; });
}

}  // namespace

Testbed::Testbed(const Scenario& scenario, const Roles& roles, const LabOptions& options,
                 const SignalGuard& signals)
    : topology_{scenario.topology()},
      signals_{signals},
      sockets_{options.sockets},
      spaces_(scenario.topology().size()) {
  const std::vector<NodeId> nodes = nodes_with_firmware(scenario);
  std::optional<NodeId> recorded;
  if (options.capture) recorded = switch_to_record(scenario, roles, options.node);
  // A user's program then meets no frame that it would not meet in a simulation.
  if (options.is_one_run && scenario.has_user_program())
    std::ranges::for_each(spaces_, disable_ipv6);
  add_links(
      scenario, nodes,
      options.uses_libpcap ? HostOffloads::for_libpcap() : HostOffloads::for_packet_sockets());
  if (scenario.has_user_program()) fill_arp_tables(scenario, nodes);
  for (const NodeId node : nodes) {
    const MemoryFile config{node_config(scenario, roles, node)};
    ProcessCommand command = switch_command(scenario.topology(), node, options);
    command.arguments.push_back("--config=" + config.path());
    if (options.capture && node == recorded) {
      command.arguments.push_back("--capture=" + options.capture->string());
    }
    const auto program = scenario.programs.find(node);
    if (options.is_one_run && program != scenario.programs.end() && program->second.file)
      command.arguments.emplace_back("--stop-on-fault");
    command.inside = &space_of(node);
    command.passes_on = &config.descriptor();
    switches_.try_emplace(node, command, signals);
  }
  for (auto& [node, process] : switches_) process.await_log("ready", patience);
}

// A user's program need not answer ARP, or pass it on.
void Testbed::fill_arp_tables(const Scenario& scenario,
                              const std::vector<NodeId>& with_firmware) const {
  const Topology& topology = scenario.topology();
  std::string commands;
  for (std::size_t index = 0; index < topology.size(); ++index) {
    const auto [ip, mac] = topology.address(NodeId{index});
    commands += fmt::format("neighbor replace {} lladdr {} dev eth0 nud permanent\n", to_string(ip),
                            to_string(mac));
  }
  const MemoryFile batch{commands};
  for (const NodeId host : topology.hosts()) {
    if (topology.link_ends(host).empty() || std::ranges::count(with_firmware, host) > 0) continue;
    IpCommand{signals_}.run(space_of(host), {"-batch", batch.path()}, &batch.descriptor());
  }
}

void Testbed::add_links(const Scenario& scenario, const std::vector<NodeId>& with_firmware,
                        const HostOffloads& offloads) {
  const Topology& topology = scenario.topology();
  const IpCommand ip{signals_};
  for (const NodeId node : with_firmware) disable_ipv6(space_of(node));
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

void Testbed::apply(const ScenarioEvent& event) const {
  const auto socket = [&](NodeId node) {
    return socket_of(topology_, node, sockets_.value_or(""));
  };
  if (!event.change) {
    ask_switch(socket(event.restarts), RestartProgram{});
    return;
  }
  for (const auto& [node, port] : event.change->ports)
    ask_switch(socket(node), SetPort{port, event.change->settings});
}

Testbed::Reports Testbed::stop() {
  for (const auto& [node, process] : switches_) process.send_signal(SIGTERM);
  Reports reports;
  for (auto& [node, process] : switches_) {
    const Process::Ending ending = process.end(patience);
    const Json report = Json::parse(ending.output).value_or(Json{});
    if (ending.failure) {
      throw RunError{fmt::format("on {}: {}", topology_.name(node),
                                 report.as<FailureReport>().error.value_or(*ending.failure))};
    }
    reports[node] = report.as<SwitchReport>();
  }
  return reports;
}

}  // namespace triode

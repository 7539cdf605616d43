#include "triode/tools/sim/virtual_fabric.hpp"

#include <utility>

#include "triode/tools/scenario/node_config.hpp"

namespace triode {

VirtualFabric::VirtualFabric(Clock& clock, FramePool& frames, const Scenario& scenario,
                             const Roles& roles, Timing timing) {
  const Topology& topology = scenario.topology();
  for (const NodeId node : nodes_with_firmware(scenario)) {
    SwitchConfig& config = configs_.emplace_back(
        SwitchConfig::load({.text = SettingsText{.name = "the config of " + topology.name(node),
                                                 .text = node_config(scenario, roles, node)}}));
    config.core.timing = timing;
    config.core.is_quiet = true;
    Appliance& appliance =
        appliances_.try_emplace(node, clock, frames, config, Appliance::Onlookers{}).first->second;
    for (const Topology::Socket& socket : topology.sockets(node)) {
      appliance.add_port(Port{appliance.cables().size() + 1}, topology.name(socket.peer));
    }
  }

  for (auto& [node, appliance] : appliances_) {
    for (auto& [port, cable] : appliance.cables()) {
      const auto [peer, peer_port, index] = topology.socket(node, port);
      if (const auto other = appliances_.find(peer); other != appliances_.end()) {
        cable.plug(patches_.emplace_back(other->second.cables().at(peer_port), peer_port));
      } else {
        cable.plug(
            hosts_.try_emplace(peer, frames, topology.address(peer), cable, port).first->second);
      }
    }
    appliance.start();
  }
}

Refused VirtualFabric::Patch::send(Frame frame) {
  ++tally().frames_out;
  has_sent_ = true;
  far_end_.receive(port_, std::move(frame));
  return std::nullopt;
}

void VirtualFabric::Patch::flush() {
  if (std::exchange(has_sent_, false)) far_end_.end_batch();
}

}  // namespace triode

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

  FarEnds far_ends;
  for (auto& [node, appliance] : appliances_) {
    for (auto& [port, cable] : appliance.cables()) {
      const auto [peer, peer_port, index] = topology.socket(node, port);
      PortDevice*& far_end = far_ends[{node, port}];
      if (const auto other = appliances_.find(peer); other != appliances_.end()) {
        far_end = &patches_.emplace_back(other->second.cables().at(peer_port), peer_port);
      } else {
        far_end =
            &hosts_.try_emplace(peer, frames, topology.address(peer), cable, port).first->second;
      }
    }
  }
  install_sites(clock, frames, scenario, far_ends);
  for (auto& [node, appliance] : appliances_) {
    for (auto& [port, cable] : appliance.cables()) cable.plug(*far_ends.at({node, port}));
    appliance.start();
  }
}

// A site gets an entrance wherever the plan leads a stream into it.
void VirtualFabric::install_sites(Clock& clock, FramePool& frames, const Scenario& scenario,
                                  FarEnds& far_ends) {
  const photonics::FibreProblem& fibre = scenario.computing.fibre;
  for (const photonics::Site& site : fibre.sites) sites_.emplace_back(clock, frames, site);

  std::map<std::pair<NodeId, Port>, photonics::WorkingSite::Entrance*> entrances;
  const auto entrance_for = [&](const photonics::StreamRoute::Stop& stop) {
    const std::pair socket{stop.entered_from, stop.port};
    auto*& entrance = entrances[socket];
    if (entrance != nullptr) return entrance;
    PortDevice*& far_end = far_ends.at(socket);
    // A server sends its results back by its own link.
    PortDevice& computed =
        fibre.sites[stop.site].is_server
            ? patches_.emplace_back(appliances_.at(stop.entered_from).cables().at(stop.port),
                                    stop.port)
            : *far_end;
    far_end = entrance = &sites_[stop.site].add_entrance(*far_end, computed);
    return entrance;
  };
  for (std::size_t stream = 0; stream < fibre.streams.size(); ++stream) {
    const auto& stops = scenario.computing.plan.routes[stream].stops;
    for (std::size_t stage = 0; stage < stops.size(); ++stage) {
      entrance_for(stops[stage])
          ->assign(photonics::label_of(stream, stage),
                   fibre.operations[fibre.streams[stream].chain[stage]],
                   photonics::label_of(stream, stage + 1));
    }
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

#include "triode/experiments/sim/virtual_fabric.hpp"

#include "triode/experiments/scenario/node_config.hpp"

namespace triode {

VirtualFabric::VirtualFabric(Clock& clock, FramePool& frames, const Scenario& scenario,
                             const Roles& roles, const SimulationOptions& options) {
  const Topology& topology = scenario.topology();
  const bool is_watched = options.capture || options.trace;
  if (is_watched) watched_ = switch_to_record(scenario, roles, options.node);
  for (const NodeId id : nodes_with_firmware(scenario)) {
    SwitchConfig& config = configs_.emplace_back(load_node_config(scenario, roles, id));
    config.core.timing = options.timing;
    config.core.is_quiet = true;
    const auto observers =
        is_watched && id == watched_ ? watch(clock, config, options) : SwitchNode::Observers{};
    SwitchNode& node = nodes_.try_emplace(id, clock, frames, config, observers).first->second;
    for (const Topology::LinkEnd& link_end : topology.link_ends(id)) {
      node.add_port(Port{node.ports().size() + 1}, topology.name(link_end.peer));
    }
  }

  // A result that has followed labels along the fibre does not bear its receiver's MAC address.
  const SimulatedHost::Context for_hosts{
      clock, frames, scenario.has_user_program() && scenario.computing.fibre.streams.empty()};
  FarEnds far_ends;
  for (auto& [id, node] : nodes_) {
    for (auto& [port, emulated] : node.ports()) {
      const auto [peer, peer_port, index] = topology.link_end(id, port);
      PortDevice*& far_end = far_ends[{id, port}];
      if (const auto other = nodes_.find(peer); other != nodes_.end()) {
        far_end = &direct_links_.emplace_back(other->second.ports().at(peer_port), peer_port);
      } else {
        far_end = &hosts_.try_emplace(peer, for_hosts, topology.address(peer), emulated, port)
                       .first->second;
      }
    }
  }
  install_sites(clock, frames, scenario, far_ends);
  for (auto& [id, node] : nodes_) {
    for (auto& [port, emulated] : node.ports()) emulated.plug(*far_ends.at({id, port}));
  }
}

SwitchNode::Observers VirtualFabric::watch(Clock& clock, const SwitchConfig& config,
                                           const SimulationOptions& options) {
  FilesInUse files = options.inputs;
  SwitchNode::Observers observers;
  if (options.trace) {
    files.add_output("--trace", *options.trace);
    observers.tracer = &trace_.emplace(*options.trace);
  }
  if (options.capture) {
    observers.observer = &recorder_.emplace(clock, Recorder::Mode::replay,
                                            RecorderOptions{options.capture}, config, files);
  }
  return observers;
}

void VirtualFabric::start() {
  if (recorder_) recorder_->begin(nodes_.at(watched_));
  for (auto& [id, node] : nodes_) node.start();
}

std::optional<Time> VirtualFabric::last_arrival() const {
  std::optional<Time> last;
  for (const auto& [id, node] : nodes_) {
    for (const auto& [number, port] : node.ports())
      last = std::max({last, port.last_arrival(Direction::in), port.last_arrival(Direction::out)});
  }
  return last;
}

void VirtualFabric::commit_files() {
  if (recorder_) recorder_->finish();
  if (trace_) trace_->commit();
  if (recorder_) recorder_->commit();
}

// A site gets an input port wherever the plan leads a stream into it.
void VirtualFabric::install_sites(Clock& clock, FramePool& frames, const Scenario& scenario,
                                  FarEnds& far_ends) {
  const photonics::FibreProblem& fibre = scenario.computing.fibre;
  for (const photonics::ComputeSite& site : fibre.sites) sites_.emplace_back(clock, frames, site);

  std::map<std::pair<NodeId, Port>, photonics::EmulatedSite::InputPort*> input_ports;
  const auto input_port_for = [&](const photonics::StreamRoute::Stop& stop) {
    const std::pair link_end{stop.entered_from, stop.port};
    auto*& input_port = input_ports[link_end];
    if (input_port != nullptr) return input_port;
    PortDevice*& far_end = far_ends.at(link_end);
    // A server sends its results back by its own link.
    PortDevice& computed = fibre.sites[stop.site].is_server
                               ? direct_links_.emplace_back(
                                     nodes_.at(stop.entered_from).ports().at(stop.port), stop.port)
                               : *far_end;
    far_end = input_port = &sites_[stop.site].add_input_port(*far_end, computed);
    return input_port;
  };
  for (std::size_t stream = 0; stream < fibre.streams.size(); ++stream) {
    const auto& stops = scenario.computing.plan.routes[stream].stops;
    for (std::size_t stage = 0; stage < stops.size(); ++stage) {
      input_port_for(stops[stage])
          ->assign(photonics::label_of(stream, stage),
                   fibre.operations[fibre.streams[stream].chain[stage]],
                   photonics::label_of(stream, stage + 1));
    }
  }
}

Refused VirtualFabric::DirectLink::send(Frame frame) {
  ++tally().frames_out;
  has_sent_ = true;
  far_end_.receive(port_, std::move(frame));
  return std::nullopt;
}

void VirtualFabric::DirectLink::flush() {
  if (std::exchange(has_sent_, false)) far_end_.end_batch();
}

}  // namespace triode

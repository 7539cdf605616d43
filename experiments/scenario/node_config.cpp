#include "triode/experiments/scenario/node_config.hpp"

#include "triode/node/programs/catalogue.hpp"
#include "triode/platform/formats/setting_nodes.hpp"

namespace triode {
namespace {

using namespace setting_nodes;

class NodeConfigWriter {
 public:
  NodeConfigWriter(const Scenario& scenario, NodeId node)
      : scenario_{scenario}, topology_{scenario.topology()}, node_{node} {}

  [[nodiscard]] SettingNode config(const Roles& all, Links links) const {
    Nodes tables{value("version", 1), switch_table(links)};
    if (links == Links::emulated) tables.push_back(ports());
    if (topology_.node(node_).is_switch) {
      Nodes blocked;
      for (const Port port : scenario_.network.blocked_ports(node_)) {
        blocked.push_back(value("", port.value()));
      }
      Nodes bridge{list("blocked_ports", std::move(blocked))};
      // A request may go to a transponder and straight back.
      if (!scenario_.computing.fibre.streams.empty()) bridge.push_back(value("hairpin", true));
      tables.push_back(table("bridge", std::move(bridge)));
      tables.push_back(routes());
    }
    if (scenario_.source.has("chip")) {
      tables.push_back(relocated(scenario_.source.table("chip"), absolute_path));
    }
    if (scenario_.computing.has_models_on(node_)) {
      tables.push_back(models());
      if (scenario_.source.has("lightning"))
        tables.push_back(relocated(scenario_.source.table("lightning"), absolute_path));
    }
    if (const NodeProgram* own = user_program()) {
      tables.push_back(table("program", relocated(own->options, absolute_path).children));
      tables.push_back(neighbours());
    }
    Nodes jobs;
    for (const ScenarioJob& job : scenario_.jobs) {
      if (all.contains(job.id()) && all.at(job.id()).has_role(node_))
        jobs.push_back(role_in(job, all.at(job.id())));
    }
    tables.push_back(list("job", std::move(jobs)));
    return table("", std::move(tables));
  }

  [[nodiscard]] SettingNode role_in(const ScenarioJob& job, const JobRoles& roles) const {
    std::vector<std::string_view> as_given{"id", "values", "port"};
    if (roles.root() == node_) {
      as_given.insert(as_given.end(),
                      {"policy", "options", "timeout", "quorum", "timer_threads", "congestion"});
    }
    Nodes keys = only(relocated(job.config.in_full(), absolute_path), as_given);
    keys.insert(keys.end(), {value("workers", job.workers()), value("block", job.block()),
                             value("window", roles.window)});
    if (const auto memory = roles.memory.find(node_); memory != roles.memory.end()) {
      keys.push_back(value("memory", memory->second.bytes));
    }
    if (roles.root() == node_) {
      if (job.shares_work()) keys.push_back(value("micro_batches", job.config.job.micro_batches));
      const std::vector<NodeId> flat(job.workers(), node_);
      keys.insert(keys.end(), {value("gap", pacing_gap(scenario_, job, roles)),
                               ranks_by_node("partial", roles.up.parents, flat),
                               ranks_by_node("copier", roles.down.parents, roles.up.parents)});
    }
    if (const auto partial = roles.up.relays.find(node_); partial != roles.up.relays.end()) {
      keys.push_back(value("parent", address_of(partial->second)));
      keys.push_back(
          value("hold", job.hold.value_or(default_hold(job.config.mitigation, roles.up.levels()))));
    }
    if (const auto copier = roles.down.relays.find(node_); copier != roles.down.relays.end()) {
      keys.push_back(value("feeder", address_of(copier->second)));
    }
    return table("", std::move(keys));
  }

 private:
  [[nodiscard]] std::string address_of(NodeId node) const {
    return to_string(topology_.address(node).ip);
  }

  [[nodiscard]] const NodeProgram* user_program() const {
    const auto own = scenario_.programs.find(node_);
    return own != scenario_.programs.end() && own->second.file ? &own->second : nullptr;
  }

  [[nodiscard]] std::string program() const {
    if (scenario_.computing.has_models_on(node_)) return std::string{program_for_models};
    const auto own = scenario_.programs.find(node_);
    if (own == scenario_.programs.end()) return std::string{program_for_jobs};
    const auto& [name, file, options] = own->second;
    return file ? absolute_path(*file).string() : name;
  }

  [[nodiscard]] SettingNode neighbours() const {
    Nodes all;
    for (const Topology::LinkEnd& link_end : topology_.link_ends(node_)) {
      const Node& peer = topology_.node(link_end.peer);
      all.push_back(table("", {value("port", all.size() + 1), value("name", peer.name),
                               value("address", address_of(link_end.peer)),
                               value("kind", peer.is_switch ? "switch" : "host")}));
    }
    return list("neighbour", std::move(all));
  }

  [[nodiscard]] SettingNode switch_table(Links links) const {
    Nodes keys{value("address", address_of(node_)), value("program", program()),
               value("seed", seed_of(scenario_, node_)), value("fabric", fabric_digest(topology_))};
    const Node& node = topology_.node(node_);
    if (user_program() != nullptr) keys.push_back(value("name", node.name));
    if (node.memory) keys.push_back(value("memory", node.memory->bytes));
    if (links == Links::real) return table("switch", std::move(keys));
    if (node.aggregation.rate) keys.push_back(value("aggregation_rate", *node.aggregation.rate));
    if (node.aggregation.latency != Duration{})
      keys.push_back(value("aggregation_latency", node.aggregation.latency));
    return table("switch", std::move(keys));
  }

  // A host waits for its link where a switch would drop, so its queue is as long as can be.
  [[nodiscard]] SettingNode ports() const {
    Nodes all;
    for (const Topology::LinkEnd& link_end : topology_.link_ends(node_)) {
      const LinkSettings& link = topology_.cables()[link_end.cable];
      const ByteSize queue = topology_.node(node_).is_switch ? link.queue : max_queue;
      Nodes keys{value("number", all.size() + 1), value("queue", queue.bytes),
                 value("delay", link.delay), value("jitter", link.jitter),
                 value("loss", link.loss)};
      if (const auto threshold = link.ecn_threshold) {
        keys.push_back(threshold == EcnMarker::never ? value("ecn_threshold", "off")
                                                     : value("ecn_threshold", threshold->bytes));
      }
      if (link.rate) keys.push_back(value("rate", *link.rate));
      if (!scenario_.has_firmware(link_end.peer)) {
        keys.push_back(value("direction", "both"));
        keys.push_back(value("inbound_queue", max_queue.bytes));
      }
      all.push_back(table("", std::move(keys)));
    }
    return list("port", std::move(all));
  }

  [[nodiscard]] SettingNode routes() const {
    std::map<Port, Nodes> by_port;
    for (std::size_t index = 0; index < topology_.size(); ++index) {
      if (const auto port = scenario_.network.port_toward(node_, NodeId{index})) {
        by_port[*port].push_back(value("", address_of(NodeId{index})));
      }
    }
    for (std::size_t stream = 0;
         const photonics::StreamRoute& route : scenario_.computing.plan.routes) {
      for (const auto& [node, port, stage] : route.hops) {
        if (node == node_)
          by_port[port].push_back(value("", to_string(photonics::label_of(stream, stage))));
      }
      ++stream;
    }
    Nodes all;
    for (auto& [port, stations] : by_port) {
      all.push_back(table("", {value("port", port.value()), list("to", std::move(stations))}));
    }
    return list("route", std::move(all));
  }

  [[nodiscard]] SettingNode models() const {
    Nodes all;
    for (const auto& [node, file] : scenario_.computing.models) {
      if (node != node_) continue;
      all.push_back(
          table("", {value("path", absolute_path(file.path).string()), value("name", file.name)}));
    }
    return list("model", std::move(all));
  }

  // For the ranks whose node is not the one that they would have `anyway`.
  [[nodiscard]] SettingNode ranks_by_node(std::string key, std::span<const NodeId> nodes,
                                          std::span<const NodeId> anyway) const {
    std::map<NodeId, Nodes> ranks_of;
    for (std::size_t rank = 0; rank < nodes.size(); ++rank) {
      if (nodes[rank] != anyway[rank]) ranks_of[nodes[rank]].push_back(value("", rank));
    }
    Nodes all;
    for (auto& [node, ranks] : ranks_of) {
      all.push_back(
          table("", {value("address", address_of(node)), list("ranks", std::move(ranks))}));
    }
    return list(std::move(key), std::move(all));
  }

  const Scenario& scenario_;
  const Topology& topology_;
  NodeId node_;
};

}  // namespace

std::vector<NodeId> nodes_with_firmware(const Scenario& scenario) {
  const Topology& topology = scenario.topology();
  std::vector<NodeId> nodes = topology.switches();
  nodes.insert(nodes.end(), topology.hosts().begin(), topology.hosts().end());
  std::erase_if(nodes, [&](NodeId node) { return !scenario.has_firmware(node); });
  return nodes;
}

NodeId switch_to_record(const Scenario& scenario, const Roles& roles,
                        const std::optional<std::string>& name) {
  const std::vector<NodeId> nodes = nodes_with_firmware(scenario);
  const Topology& topology = scenario.topology();
  if (name) {
    const NodeId node = parse_flag("--node", *name, std::bind_front(&Topology::named, &topology));
    if (std::ranges::count(nodes, node) > 0) return node;
    throw InputError{fmt::format(
        "--node: '{}' is no switch with links; to see a host's frames, name its switch", *name)};
  }
  if (!scenario.jobs.empty()) return roles.at(scenario.jobs.front().id()).root();
  if (!scenario.computing.models.empty()) return scenario.computing.models.front().node;
  for (const NodeId node : nodes) {
    if (scenario.programs.contains(node) && scenario.programs.at(node).file) return node;
  }
  if (nodes.empty()) throw InputError{"the scenario has no switch with links to record"};
  return nodes.front();
}

std::string node_config(const Scenario& scenario, const Roles& roles, NodeId node, Links links) {
  return to_toml(NodeConfigWriter{scenario, node}.config(roles, links));
}

SwitchConfig load_node_config(const Scenario& scenario, const Roles& roles, NodeId node) {
  ConfigSource source;
  source.text = {.name = "the config of " + scenario.topology().name(node),
                 .text = node_config(scenario, roles, node)};
  return load_switch_config(source);
}

std::string role_config(const Scenario& scenario, const ScenarioJob& job, const JobRoles& roles,
                        NodeId node) {
  return to_toml(NodeConfigWriter{scenario, node}.role_in(job, roles));
}

std::uint64_t seed_of(const Scenario& scenario, NodeId node) {
  return KeyedRng{scenario.seed, node.value()}.next() >> 1U;
}

std::string fabric_digest(const Topology& topology) {
  std::uint64_t digest = 0;
  for (std::size_t index = 0; index < topology.size(); ++index) {
    const Node& node = topology.node(NodeId{index});
    digest =
        KeyedRng{digest, node.is_switch ? 1U : 0U, node.memory ? node.memory->bytes + 1 : 0}.next();
    for (const char letter : node.name)
      digest = KeyedRng{digest, static_cast<std::uint8_t>(letter)}.next();
    for (const Topology::LinkEnd& link_end : topology.link_ends(NodeId{index})) {
      const BitRate rate = topology.cables()[link_end.cable].rate.value_or(BitRate{});
      digest = KeyedRng{digest, link_end.peer.value(), rate.bits_per_second}.next();
    }
  }
  return fmt::format("f{:016x}", digest);
}

}  // namespace triode

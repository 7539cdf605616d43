#include "triode/tools/scenario/node_config.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "triode/emu_core/dice.hpp"
#include "triode/emu_core/files/toml_file.hpp"
#include "triode/tools/switch/port_config.hpp"

namespace triode {
namespace {

using Kind = SettingNode::Kind;
using Nodes = std::vector<SettingNode>;

template <class T>
SettingNode value(std::string_view key, const T& content) {
  return {.kind = Kind::value, .key = std::string{key}, .text = fmt::format("{}", content)};
}

SettingNode value(std::string_view key, Duration time) {
  return value(key, fmt::format("{}ns", time.count()));
}

SettingNode value(std::string_view key, BitRate rate) {
  return value(key, fmt::format("{}bps", rate.bits_per_second));
}

SettingNode table(std::string key, Nodes children) {
  return {.key = std::move(key), .children = std::move(children)};
}

SettingNode list(std::string key, Nodes children) {
  return {.kind = Kind::list, .key = std::move(key), .children = std::move(children)};
}

bool is_a_root(const Roles& roles, NodeId node) {
  return std::ranges::any_of(roles, [&](const auto& job) { return job.second.root == node; });
}

class Writer {
 public:
  Writer(const Scenario& scenario, const Roles& roles, NodeId node)
      : scenario_{scenario}, topology_{scenario.topology()}, roles_{roles}, node_{node} {}

  [[nodiscard]] SettingNode config() const {
    Nodes tables{value("version", 1), box(), ports()};
    if (topology_.node(node_).is_switch) {
      Nodes blocked;
      for (const Port port : scenario_.network.blocked_ports(node_)) {
        blocked.push_back(value("", port.value()));
      }
      tables.push_back(table("bridge", {list("blocked_ports", std::move(blocked))}));
      tables.push_back(routes());
    }
    if (scenario_.source.has("chip")) {
      tables.push_back(relocated(scenario_.source.table("chip"), absolute_path));
    }
    Nodes jobs;
    for (const ScenarioJob& job : scenario_.jobs) {
      const JobRoles& roles = roles_.at(job.id());
      if (roles.root == node_ || roles.partials.contains(node_))
        jobs.push_back(role_in(job, roles));
    }
    tables.push_back(list("job", std::move(jobs)));
    return table("", std::move(tables));
  }

 private:
  [[nodiscard]] std::string address_of(NodeId node) const {
    return to_string(topology_.address(node).ip);
  }

  [[nodiscard]] SettingNode box() const {
    Nodes keys{value("address", address_of(node_)), value("program", "aggregate"),
               value("seed", Dice{scenario_.seed, node_.value()}.next() >> 1U)};
    const AdderSettings& adder = topology_.node(node_).adder;
    if (adder.rate) keys.push_back(value("aggregation_rate", *adder.rate));
    if (adder.latency != Duration{}) keys.push_back(value("aggregation_latency", adder.latency));
    return table("switch", std::move(keys));
  }

  // A host waits for its link where a switch would drop, so its queue is as long as can be.
  [[nodiscard]] SettingNode ports() const {
    Nodes all;
    for (const Topology::Socket& socket : topology_.sockets(node_)) {
      const LinkSettings& link = topology_.cables()[socket.cable];
      const ByteSize queue = topology_.node(node_).is_switch ? link.queue : largest_queue;
      Nodes keys{value("number", all.size() + 1), value("queue", queue.bytes),
                 value("delay", link.delay), value("jitter", link.jitter),
                 value("loss", link.loss)};
      if (link.rate) keys.push_back(value("rate", *link.rate));
      if (!topology_.node(socket.peer).is_switch && !is_a_root(roles_, socket.peer)) {
        keys.push_back(value("direction", "both"));
        keys.push_back(value("inbound_queue", largest_queue.bytes));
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
    Nodes all;
    for (auto& [port, stations] : by_port) {
      all.push_back(table("", {value("port", port.value()), list("to", std::move(stations))}));
    }
    return list("route", std::move(all));
  }

  [[nodiscard]] SettingNode role_in(const ScenarioJob& job, const JobRoles& roles) const {
    std::vector<std::string_view> as_given{"id", "values", "port"};
    if (roles.root == node_) {
      as_given.insert(as_given.end(), {"policy", "options", "timeout", "quorum", "timer_threads"});
    }
    Nodes keys = relocated(job.config.source, absolute_path).children;
    std::erase_if(keys,
                  [&](const SettingNode& key) { return !std::ranges::count(as_given, key.key); });
    keys.insert(keys.end(), {value("workers", job.workers()), value("block", job.block()),
                             value("window", roles.window)});
    if (const auto memory = roles.memory.find(node_); memory != roles.memory.end()) {
      keys.push_back(value("memory", memory->second.bytes));
    }
    if (roles.root != node_) {
      keys.push_back(value("parent", address_of(roles.partials.at(node_))));
      keys.push_back(
          value("hold", job.hold.value_or(usual_hold(job.config.mitigation, roles.levels()))));
      return table("", std::move(keys));
    }

    std::map<NodeId, Nodes> ranks_of;
    for (std::size_t rank = 0; rank < roles.parents.size(); ++rank) {
      if (roles.parents[rank] != node_) ranks_of[roles.parents[rank]].push_back(value("", rank));
    }
    Nodes partials;
    for (auto& [partial, ranks] : ranks_of) {
      partials.push_back(
          table("", {value("address", address_of(partial)), list("ranks", std::move(ranks))}));
    }
    keys.insert(keys.end(), {value("gap", roles.gap), list("partial", std::move(partials))});
    return table("", std::move(keys));
  }

  const Scenario& scenario_;
  const Topology& topology_;
  const Roles& roles_;
  NodeId node_;
};

}  // namespace

std::vector<NodeId> nodes_with_firmware(const Scenario& scenario, const Roles& roles) {
  const Topology& topology = scenario.topology();
  std::vector<NodeId> nodes = topology.switches();
  std::erase_if(nodes, [&](NodeId node) { return topology.sockets(node).empty(); });
  std::ranges::copy_if(topology.hosts(), std::back_inserter(nodes),
                       [&](NodeId host) { return is_a_root(roles, host); });
  return nodes;
}

std::string node_config(const Scenario& scenario, const Roles& roles, NodeId node) {
  return to_toml(Writer{scenario, roles, node}.config());
}

}  // namespace triode

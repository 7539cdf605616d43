// The graph of a fabric: hosts, switches, and the cables between them.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "triode/emu_core/fabric/link.hpp"
#include "triode/emu_core/net/address.hpp"

namespace triode {

// Counts from 0, in the order in which nodes are added.
using NodeId = Id<struct NodeKind>;

// How fast a node takes in gradients.
struct AggregationSpeed {
  std::optional<BitRate> rate;  // of contributions, counted as on a wire
  Duration latency{};

  bool operator==(const AggregationSpeed&) const = default;
};

struct Node {
  std::string name;
  bool is_switch = false;
  bool aggregates = true;          // if not, a switch only forwards
  std::optional<ByteSize> memory;  // for blocks
  AggregationSpeed aggregation;
  std::optional<std::size_t> copies;  // its budget for copying results, over all jobs
};

// Breaking a rule or a limit throws an InputError that names the node.
class Topology {
 public:
  static constexpr std::size_t max_hosts = 4096;
  static constexpr std::size_t max_switches = 1024;
  static constexpr std::size_t max_cables = 16'384;

  // One end of a cable. A node's ports count from 1, in the order in which it was cabled.
  struct LinkEnd {
    NodeId peer;
    Port peer_port;
    std::size_t cable;
  };

  NodeId add(Node node);
  // A host has one cable, to a switch. Both ways have these settings, each with its own queue.
  void connect(NodeId one, NodeId other, const LinkSettings& link);

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] const std::vector<NodeId>& nodes() const { return nodes_; }
  [[nodiscard]] const std::vector<NodeId>& hosts() const { return hosts_; }
  [[nodiscard]] const std::vector<NodeId>& switches() const { return switches_; }
  [[nodiscard]] std::optional<NodeId> find(std::string_view name) const;
  // Like find(), but throws an InputError that says which names exist.
  [[nodiscard]] NodeId named(std::string_view name) const;

  [[nodiscard]] const Node& node(NodeId id) const { return entries_.at(id.value()).node; }
  [[nodiscard]] Node& node(NodeId id) { return entries_.at(id.value()).node; }
  [[nodiscard]] const std::string& name(NodeId id) const { return node(id).name; }
  // The node's index among the hosts, or among the switches.
  [[nodiscard]] std::size_t position(NodeId id) const { return entries_.at(id.value()).position; }
  // Hosts are 10.0.0.1 to 10.0.0.250, 10.0.1.1, and so on; switches 10.0.0.254, 10.0.1.254, ...
  [[nodiscard]] SwitchAddress address(NodeId id) const;

  [[nodiscard]] std::span<const LinkEnd> link_ends(NodeId id) const {
    return entries_.at(id.value()).link_ends;
  }
  [[nodiscard]] const LinkEnd& link_end(NodeId id, Port port) const {
    return entries_.at(id.value()).link_ends.at(port.value() - 1);
  }
  [[nodiscard]] std::optional<std::size_t> cable_between(NodeId one, NodeId other) const;
  [[nodiscard]] const std::vector<LinkSettings>& cables() const { return cables_; }
  [[nodiscard]] LinkSettings& cable(std::size_t index) { return cables_.at(index); }

  // Describes the first node, link or rate in which this topology differs from `other`.
  [[nodiscard]] std::optional<std::string> difference_from(const Topology& other) const;

 private:
  struct Entry {
    Node node;
    std::size_t position;
    std::vector<LinkEnd> link_ends;
  };

  std::vector<Entry> entries_;
  std::vector<NodeId> nodes_;
  std::vector<NodeId> hosts_;
  std::vector<NodeId> switches_;
  std::vector<LinkSettings> cables_;
  std::map<std::string, NodeId, std::less<>> by_name_;
};

}  // namespace triode

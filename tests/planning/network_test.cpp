#include "triode/planning/topology/network.hpp"

#include <rapidcheck.h>

#include <set>

#include "tests/support/check.hpp"
#include "triode/emu_core/keyed_rng.hpp"
#include "triode/planning/topology/shapes.hpp"

namespace triode::test {
namespace {

constexpr std::size_t far = 1000;

Topology any_topology(std::uint64_t seed) {
  KeyedRng rng{seed};
  Topology topology;
  const std::size_t switches = 1 + rng.below(9);
  for (std::size_t i = 0; i < switches; ++i)
    topology.add({.name = "s" + std::to_string(i), .is_switch = true});
  for (std::size_t tries = rng.below(3 * switches); tries > 0; --tries) {
    const NodeId one{rng.below(switches)};
    const NodeId other{rng.below(switches)};
    if (one != other && !topology.cable_between(one, other)) topology.connect(one, other, {});
  }
  for (std::size_t i = 0; i < 5; ++i) {
    const NodeId host = topology.add({.name = "h" + std::to_string(i)});
    if (rng.below(8) != 0) topology.connect(host, NodeId{rng.below(switches)}, {});
  }
  return topology;
}

// Floyd and Warshall's.
std::vector<std::vector<std::size_t>> distances_in(const Topology& topology) {
  const std::size_t size = topology.size();
  std::vector distance(size, std::vector(size, far));
  for (std::size_t i = 0; i < size; ++i) {
    for (const auto& link_end : topology.link_ends(NodeId{i}))
      distance[i][link_end.peer.value()] = 1;
    distance[i][i] = 0;
  }
  for (std::size_t via = 0; via < size; ++via) {
    for (auto& row : distance) {
      for (std::size_t to = 0; to < size; ++to)
        row[to] = std::min(row[to], row[via] + distance[via][to]);
    }
  }
  return distance;
}

// The nodes that a flood reaches, each as often as it does.
void flood(const Network& network, NodeId at, Port from, std::multiset<NodeId>& reached) {
  reached.insert(at);
  RC_ASSERT(reached.size() <= network.topology().size());
  const bool is_switch = network.topology().node(at).is_switch;
  const std::vector<Port> blocked = is_switch ? network.blocked_ports(at) : std::vector<Port>{};
  for (std::size_t number = 1; number <= network.topology().link_ends(at).size(); ++number) {
    const Port port{number};
    if (port == from || std::ranges::count(blocked, port) > 0) continue;
    const Topology::LinkEnd& link_end = network.topology().link_end(at, port);
    flood(network, link_end.peer, link_end.peer_port, reached);
  }
}

TEST_CASE("routes are shortest paths, and a flood reaches each node once, in any graph") {
  CHECK(rc::check([](std::uint64_t seed) {
    const Network network{any_topology(seed)};
    const auto distance = distances_in(network.topology());
    for (std::size_t from = 0; from < distance.size(); ++from) {
      std::multiset<NodeId> reached;
      flood(network, NodeId{from}, Port{}, reached);
      for (std::size_t to = 0; to < distance.size(); ++to) {
        const bool is_connected = distance[from][to] < far;
        const auto path = network.path(NodeId{from}, NodeId{to});
        RC_ASSERT(network.hops(NodeId{from}, NodeId{to}).value_or(far) == distance[from][to]);
        RC_ASSERT(path.size() == (is_connected ? distance[from][to] : 0));
        if (!path.empty()) RC_ASSERT(path.back().peer == NodeId{to});
        RC_ASSERT(reached.count(NodeId{to}) == (is_connected ? 1U : 0U));
      }
    }
  }));
}

TEST_CASE("a fat-tree has its textbook shape, and its routes use every core") {
  const Network network{make_fat_tree(6, {})};
  const Topology& tree = network.topology();
  CHECK(tree.hosts().size() == 54);
  CHECK(tree.switches().size() == 45);
  for (const NodeId box : tree.switches()) CHECK(tree.link_ends(box).size() == 6);
  CHECK(network.hops(tree.named("h1"), tree.named("h3")) == 2);
  CHECK(network.hops(tree.named("h1"), tree.named("h9")) == 4);
  CHECK(network.hops(tree.named("h1"), tree.named("h10")) == 6);

  std::set<NodeId> cores;
  for (const NodeId host : tree.hosts()) {
    const auto path = network.path(tree.named("h1"), host);
    if (path.size() == 6) cores.insert(path[2].peer);
  }
  CHECK(cores.size() == 9);
}

TEST_CASE("the largest topology gives every node its own address") {
  const Topology tree = make_fat_tree(24, {});
  std::set<std::string> addresses;
  for (std::size_t node = 0; node < tree.size(); ++node)
    addresses.insert(to_string(tree.address(NodeId{node}).ip));
  CHECK(addresses.size() == 3456 + 720);
}

TEST_CASE("dice are SplitMix64") {
  KeyedRng rng{};
  CHECK(rng.next() == 0xE220'A839'7B1D'CDAF);
  CHECK(rng.next() == 0x6E78'9E6A'A1B9'65F4);
}

}  // namespace
}  // namespace triode::test

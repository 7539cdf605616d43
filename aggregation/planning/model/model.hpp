// A problem's resources, and what a job's trees take of them.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "triode/aggregation/planning/model/problem.hpp"

namespace triode::planning {

// One way of a link, or a node's adder. They count from 0, the links first.
using Resource = Id<struct ResourceKind>;

// What each block of one job takes.
struct Footprint {
  struct Use {
    [[nodiscard]] std::uint32_t packets() const { return up + down; }

    Resource resource;
    std::uint32_t up = 0;
    std::uint32_t down = 0;
  };

  struct Memory {
    NodeId node;
    ByteSize bytes;
  };

  [[nodiscard]] Seconds round_trip() const { return latency + queueing; }

  std::vector<Use> uses;
  std::vector<Memory> memory;  // only where that is limited
  std::uint64_t hops = 0;      // by all its packets
  Seconds latency{};           // L
  Seconds queueing{};          // Q
};

// It finds each route once, when that is first wanted.
class Model : Pinned {
 public:
  struct Route {
    std::vector<Resource> links;
    Seconds per_byte{};
    Seconds delay{};
  };

  explicit Model(Problem problem);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const std::vector<Job>& jobs() const { return problem_.jobs; }
  [[nodiscard]] const Network& network() const { return problem_.network; }
  [[nodiscard]] const Topology& topology() const { return problem_.network.topology(); }

  [[nodiscard]] std::size_t resources() const { return per_byte_.size(); }
  [[nodiscard]] std::size_t links() const { return ends_.size(); }
  [[nodiscard]] bool is_link(Resource resource) const { return resource.value() < links(); }
  [[nodiscard]] Resource adder_of(NodeId node) const { return Resource{links() + node.value()}; }
  // From, and to.
  [[nodiscard]] std::pair<NodeId, NodeId> ends_of(Resource link) const {
    return ends_.at(link.value());
  }
  [[nodiscard]] Seconds delay_of(Resource link) const;
  // "link h1 to leaf1", or "adder of leaf1".
  [[nodiscard]] std::string name_of(Resource resource) const;
  // t, for which one of the job's packets holds the resource.
  [[nodiscard]] Seconds time_at(Resource resource, const Job& job) const {
    return static_cast<double>(job.packet.bytes) * per_byte_[resource.value()];
  }

  // There must be one.
  const Route& route(NodeId from, NodeId to);
  // The two halves of a leg. The way up includes the parent's adder.
  Seconds way_up(const Job& job, NodeId child, NodeId parent);
  Seconds way_down(const Job& job, NodeId child, NodeId parent);

  Footprint footprint(const Job& job, const Tree& up, const Tree& down);
  std::vector<Footprint> footprints(const Trees& up, const Trees& down);

  // The switches that aggregate, and that the job's workers can reach.
  [[nodiscard]] std::vector<NodeId> aggregators_for(const Job& job) const;
  // Those and its server, or else the root that it was given.
  [[nodiscard]] std::vector<NodeId> roots_for(const Job& job) const;
  [[nodiscard]] NodeId rack_of(NodeId host) const { return topology().sockets(host).front().peer; }
  // Whether the node could hold so much, were it for no other job.
  [[nodiscard]] bool could_hold(NodeId node, ByteSize per_block, std::size_t window) const;
  // The windows that the job may have, smallest first. Empty if its `root_memory` allows none.
  [[nodiscard]] const Windows& menu_of(std::size_t job) const { return menus_[job]; }

 private:
  Footprint::Use& use_of(Resource resource, Footprint& footprint);

  Problem problem_;
  std::vector<std::pair<NodeId, NodeId>> ends_;
  std::vector<Seconds> per_byte_;
  std::vector<Windows> menus_;
  std::deque<Route> routes_;
  std::vector<std::vector<const Route*>> routes_from_;
  std::vector<std::size_t> places_;  // of each resource, in the footprint that is being made
};

}  // namespace triode::planning

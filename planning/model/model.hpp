// The planner's cost model: the network's resources, and how much of them a job's trees use.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "triode/planning/model/problem.hpp"

namespace triode::planning {

// One direction of a link, or a node's adder (its aggregation queue). Resources are numbered from
// 0, links first.
using Resource = Id<struct ResourceKind>;

// The resources and the time that one block of a job uses.
struct ResourceUsage {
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
  std::uint64_t hops = 0;      // summed over the block's packets
  Seconds latency{};           // L: the longest path to the root and back
  Seconds queueing{};          // Q: the wait behind the block's other packets
};

// Routes are computed on first use and cached, so some queries are not const.
class CostModel : Pinned {
 public:
  struct Route {
    std::vector<Resource> links;
    std::vector<NodeId> nodes;  // the far end of each link
    Seconds per_byte{};
    Seconds delay{};
  };

  explicit CostModel(PlanningProblem problem);

  [[nodiscard]] const PlanningProblem& problem() const { return problem_; }
  [[nodiscard]] const std::vector<Job>& jobs() const { return problem_.jobs; }
  [[nodiscard]] const Network& network() const { return problem_.network; }
  [[nodiscard]] const Topology& topology() const { return problem_.network.topology(); }

  [[nodiscard]] std::size_t resources() const { return per_byte_.size(); }
  [[nodiscard]] std::size_t links() const { return ends_.size(); }
  [[nodiscard]] bool is_link(Resource resource) const { return resource.value() < links(); }
  [[nodiscard]] Resource adder_of(NodeId node) const { return Resource{links() + node.value()}; }
  // The link's source and destination.
  [[nodiscard]] std::pair<NodeId, NodeId> ends_of(Resource link) const {
    return ends_.at(link.value());
  }
  [[nodiscard]] const LinkSettings& link_of(Resource link) const {
    return topology().cables().at(link.value() / 2);
  }
  [[nodiscard]] Seconds delay_of(Resource link) const { return link_of(link).delay; }
  // "link h1 to leaf1", or "adder of leaf1".
  [[nodiscard]] std::string name_of(Resource resource) const;
  // t: the time for which one of the job's packets occupies the resource.
  [[nodiscard]] Seconds time_at(Resource resource, const Job& job) const {
    return static_cast<double>(job.packet.bytes) * per_byte_[resource.value()];
  }

  // The same for all the packets that one block sends through a resource.
  [[nodiscard]] Seconds time_of(const ResourceUsage::Use& use, const Job& job) const {
    return use.packets() * time_at(use.resource, job);
  }

  // The route must exist.
  const Route& route(NodeId from, NodeId to);
  // The latency of one tree edge in each direction. The way up includes the parent's adder.
  Seconds way_up(const Job& job, NodeId child, NodeId parent);
  Seconds way_down(const Job& job, NodeId child, NodeId parent);

  ResourceUsage footprint(const Job& job, const Tree& up, const Tree& down);
  std::vector<ResourceUsage> footprints(const Trees& up, const Trees& down);

  // The switches that aggregate, and that the job's workers can reach.
  [[nodiscard]] std::vector<NodeId> aggregators_for(const Job& job) const;
  // The job's candidate roots: those switches and its server, or only the root that the user fixed.
  [[nodiscard]] std::vector<NodeId> roots_for(const Job& job) const;
  [[nodiscard]] NodeId rack_of(NodeId host) const {
    return topology().link_ends(host).front().peer;
  }
  // Whether the node has memory for this window, ignoring other jobs.
  [[nodiscard]] bool could_hold(NodeId node, ByteSize per_block, std::size_t window) const;
  // The windows that the job may have, smallest first. Empty if its `root_memory` allows none.
  [[nodiscard]] const Windows& candidate_windows(std::size_t job) const {
    return candidate_windows_[job];
  }

 private:
  ResourceUsage::Use& use_of(Resource resource, ResourceUsage& footprint);

  PlanningProblem problem_;
  std::vector<std::pair<NodeId, NodeId>> ends_;
  std::vector<Seconds> per_byte_;
  std::vector<Windows> candidate_windows_;
  std::deque<Route> routes_;
  std::vector<std::vector<const Route*>> routes_from_;
  std::vector<std::size_t> use_indices_;  // by resource, into the footprint being built
};

}  // namespace triode::planning

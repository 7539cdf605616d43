// Places operations on transponders and servers, and routes each stream through them in order, for
// the least mean latency over all requests. Queueing is left out, and so are the links' capacities.
#pragma once

#include <chrono>
#include <vector>

#include "triode/photonics/fibre/problem.hpp"

namespace triode::photonics {

using Microseconds = std::chrono::duration<double, std::micro>;

// A plan uses no more of a site's rate, so that the queueing which it leaves out stays short.
inline constexpr double highest_utilisation = 0.8;

struct StreamRoute {
  // Where a switch sends a stage's packets.
  struct Hop {
    NodeId node;
    Port port;
    std::size_t stage;
  };

  struct Stop {
    std::size_t site;
    NodeId entered_from;  // a switch, by this port
    Port port;
  };

  std::vector<Hop> hops;
  std::vector<Stop> stops;  // for each operation of the chain
  Microseconds latency{};
};

struct FibrePlan {
  std::vector<StreamRoute> routes;  // for each stream
  bool is_optimal = true;           // unless the solver stopped at its limit
};

// Throws an InputError if there is no plan, or none within the solver's limits.
FibrePlan plan_fibre(const Topology& topology, const FibreProblem& problem,
                     std::size_t solver_nodes);

// What a plan asks of a site.
struct SiteUse {
  static std::vector<SiteUse> of(const FibreProblem& problem,
                                 const std::vector<StreamRoute>& routes);
  [[nodiscard]] bool fits(const Site& site) const;

  std::set<std::size_t> operations;
  double bits_a_second = 0;
};

}  // namespace triode::photonics

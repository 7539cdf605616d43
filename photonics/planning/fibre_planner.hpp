// Places operations on transponders and servers, and routes each stream through them in order, for
// the least mean latency over all requests. Queueing is left out, and so are the links' capacities.
#pragma once

#include <chrono>
#include <vector>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/photonics/fibre/problem.hpp"

namespace triode::photonics {

using Microseconds = std::chrono::duration<double, std::micro>;

// The largest share of a site's rate that a plan may use. It keeps queueing, which the planner
// ignores, short.
inline constexpr double max_utilisation = 0.8;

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
  // A lower bound on the mean latency. Empty if the routes are proved optimal.
  std::optional<Microseconds> lower_bound;
};

// A stream could not be served even if it were alone.
class NoRoute : public InputError {
 public:
  NoRoute(std::size_t stream, const std::string& cause) : InputError{cause}, stream_{stream} {}
  [[nodiscard]] std::size_t stream() const { return stream_; }

 private:
  std::size_t stream_;
};

// Throws an InputError if there is no plan, or it finds none.
FibrePlan plan_fibre(const Topology& topology, const FibreProblem& problem,
                     std::size_t solver_nodes);

Microseconds mean_latency(const FibreProblem& problem, const std::vector<StreamRoute>& routes);

// The load that a plan puts on one site.
struct SiteUse {
  static std::vector<SiteUse> of(const FibreProblem& problem,
                                 const std::vector<StreamRoute>& routes);
  void add(const RequestStream& stream, std::size_t stage);
  [[nodiscard]] bool fits(const ComputeSite& site) const;
  [[nodiscard]] bool has_room(const ComputeSite& site, const RequestStream& stream,
                              std::size_t stage) const;

  std::set<std::size_t> operations;
  double bits_a_second = 0;
};

}  // namespace triode::photonics

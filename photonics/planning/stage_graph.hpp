// The possible routes of a stream, as a layered graph whose vertices are pairs of a place and a
// stage. A link leads to another place, and an operation to the next stage. The places are the
// switches, and each direction of a site's link.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "triode/photonics/planning/fibre_planner.hpp"

namespace triode::photonics {

// A load as a share of the site's usable rate, which is `max_utilisation` of its full rate.
double share_of_usable_rate(const ComputeSite& site, double bits_a_second);

class StageGraph {
 public:
  struct Arc {
    std::size_t from;
    std::size_t to;
    Microseconds time;
    std::size_t stage;
    std::optional<StreamRoute::Hop> hop;
    std::optional<StreamRoute::Stop> stop;
  };

  StageGraph(const Topology& topology, const FibreProblem& problem, const RequestStream& stream);

  [[nodiscard]] std::span<const Arc> arcs() const { return arcs_; }
  [[nodiscard]] std::size_t vertices() const { return places_ * stages_; }
  [[nodiscard]] std::size_t start() const { return start_; }
  [[nodiscard]] std::size_t finish() const { return finish_; }

  // The time on the source host's link. Every route includes it, so it has no arc.
  [[nodiscard]] Microseconds first_link() const { return first_link_; }

  using MayUse = std::function<bool(std::size_t stage, std::size_t site)>;
  [[nodiscard]] std::optional<StreamRoute> shortest_route(const MayUse& may_use) const;

 private:
  [[nodiscard]] std::size_t vertex(std::size_t place, std::size_t stage) const {
    return (place * stages_) + stage;
  }
  void add_hops(const Topology& topology, const RequestStream& stream, NodeId node, Port port,
                std::size_t place);
  void add_operations(const FibreProblem& problem, const RequestStream& stream,
                      StreamRoute::Stop stop, std::size_t place);

  std::size_t stages_;
  std::size_t places_;
  std::size_t start_;
  std::size_t finish_;
  Microseconds first_link_;
  std::vector<Arc> arcs_;
};

}  // namespace triode::photonics

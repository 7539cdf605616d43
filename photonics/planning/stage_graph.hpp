// A stream's ways, as a graph whose vertices are a place and a stage. A link leads to another
// place, and an operation to the next stage. The places are the switches, and each way of a site's
// link.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "triode/photonics/planning/fibre_planner.hpp"

namespace triode::photonics {

// Of what a plan may ask of the site's rate.
double share_of_room(const Site& site, double bits_a_second);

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

  StageGraph(const Topology& topology, const FibreProblem& problem, const Stream& stream);

  [[nodiscard]] std::span<const Arc> arcs() const { return arcs_; }
  [[nodiscard]] std::size_t vertices() const { return places_ * stages_; }
  [[nodiscard]] std::size_t start() const { return start_; }
  [[nodiscard]] std::size_t finish() const { return finish_; }

  // Of every route, and in no arc.
  [[nodiscard]] Microseconds first_link() const { return first_link_; }

  using MayUse = std::function<bool(std::size_t stage, std::size_t site)>;
  [[nodiscard]] std::optional<StreamRoute> shortest_route(const MayUse& may_use) const;

 private:
  [[nodiscard]] std::size_t vertex(std::size_t place, std::size_t stage) const {
    return (place * stages_) + stage;
  }
  void add_hops(const Topology& topology, const Stream& stream, NodeId node, Port port,
                std::size_t place);
  void add_operations(const FibreProblem& problem, const Stream& stream, StreamRoute::Stop stop,
                      std::size_t place);

  std::size_t stages_;
  std::size_t places_;
  std::size_t start_;
  std::size_t finish_;
  Microseconds first_link_;
  std::vector<Arc> arcs_;
};

}  // namespace triode::photonics

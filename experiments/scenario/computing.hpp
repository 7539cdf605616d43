// What a scenario computes in the network, beside its jobs: models on switches, operations on the
// fibre, and the requests for both.
#pragma once

#include "triode/node/programs/lightning.hpp"
#include "triode/photonics/planning/fibre_planner.hpp"

namespace triode {

struct PlacedModel {
  NodeId node;
  ModelFile file;
};

struct RequestFlow {
  // Indices into NetworkComputing's `models`, and into its `fibre.streams`.
  struct OfModel {
    std::size_t index;
  };
  struct OfStream {
    std::size_t index;
  };

  // The host that gets the results.
  [[nodiscard]] NodeId receiver() const {
    return std::holds_alternative<OfModel>(purpose) ? from : to;
  }

  NodeId from;
  NodeId to;  // the host that gets the results, or the model's switch
  std::variant<OfModel, OfStream> purpose;
  std::size_t count = 0;
  Duration interval{};
  bool is_poisson = true;
  Duration start{};
  Duration deadline{};  // for the next result, once all requests have left
};

struct NetworkComputing {
  [[nodiscard]] bool has_models_on(NodeId node) const {
    return std::ranges::count(models, node, &PlacedModel::node) > 0;
  }

  std::vector<PlacedModel> models;
  photonics::FibreProblem fibre;
  photonics::FibrePlan plan;
  std::vector<RequestFlow> flows;
};

}  // namespace triode

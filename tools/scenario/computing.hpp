// What a scenario computes in the network, beside its jobs: models on switches, operations on the
// fibre, and the requests for both.
#pragma once

#include <variant>
#include <vector>

#include "triode/photonics/planning/fibre_planner.hpp"
#include "triode/tools/switch/lightning_config.hpp"

namespace triode {

struct PlacedModel {
  NodeId node;
  ModelFile file;
};

struct RequestFlow {
  // Each is a place in one of the lists of Computing.
  struct OfModel {
    std::size_t index;
  };
  struct OfStream {
    std::size_t index;
  };

  NodeId from;
  NodeId to;  // the host that gets the results, or the model's switch
  std::variant<OfModel, OfStream> purpose;
  std::size_t count = 0;
  Duration interval{};
  bool is_poisson = true;
  Duration start{};
  Duration deadline{};  // for the next result, once all requests have left
};

struct Computing {
  [[nodiscard]] bool has_models_on(NodeId node) const {
    return std::ranges::count(models, node, &PlacedModel::node) > 0;
  }

  std::vector<PlacedModel> models;
  photonics::FibreProblem fibre;
  photonics::FibrePlan plan;
  std::vector<RequestFlow> flows;
};

}  // namespace triode

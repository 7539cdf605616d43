// The part of a scenario's report that tells of its requests.
#pragma once

#include "triode/experiments/scenario/outcome.hpp"
#include "triode/experiments/scenario/scenario.hpp"

namespace triode {

struct FlowReport {
  struct Step {
    std::string operation, site;
    TRIODE_JSON_FIELDS(operation, site)
  };
  struct Route {
    std::vector<Step> chain;
    std::vector<std::string> path;
    double predicted_us = 0;
    TRIODE_JSON_FIELDS(chain, path, predicted_us)
  };
  struct Results {
    std::size_t sent = 0, received = 0, rejected = 0;
    bool verified = false;
    std::optional<TimeSummary> latency_us;
    TRIODE_JSON_FIELDS(sent, received, rejected, verified, latency_us)
  };

  // As simulated, if it was, and otherwise as predicted.
  [[nodiscard]] std::optional<double> mean_us() const;

  std::string from, to;
  Omittable<std::string> model;
  Inlined<Route> route;  // of a chain of operations
  Inlined<Results> results;
  TRIODE_JSON_FIELDS(from, to, model, route, results)
};

struct SiteReport {
  std::string name, kind;
  std::vector<std::string> operations;
  std::optional<double> utilisation;
  Inlined<SiteOutcome> outcome;
  TRIODE_JSON_FIELDS(name, kind, operations, utilisation, outcome)
};

// Each flow's route, before there are any results.
std::vector<FlowReport> planned_flows(const Scenario& scenario);
// The sites that the plan uses. `outcomes` is empty if nothing was simulated.
std::vector<SiteReport> sites_report(const Scenario& scenario,
                                     std::span<const SiteOutcome> outcomes);

// Returns an error if a result was wrong, or none came.
std::optional<std::string> add_results(std::vector<FlowReport>& flows,
                                       std::span<const RequestOutcome> outcomes,
                                       std::vector<std::string>& warnings);

}  // namespace triode

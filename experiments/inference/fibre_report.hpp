// The report of `triode plan fibre`: the plan beside one that has only the servers.
#pragma once

#include "triode/experiments/scenario/request_report.hpp"

namespace triode {

struct FibrePlacement {
  bool optimal = false;
  std::optional<double> lower_bound_us, predicted_us, simulated_us;
  std::vector<FlowReport> requests;
  std::vector<SiteReport> sites;
  std::vector<std::string> warnings;
  Omittable<std::string> error;
  TRIODE_JSON_FIELDS(optimal, lower_bound_us, predicted_us, simulated_us, requests, sites, warnings,
                     error)
};

struct FibreReport : FibrePlacement {
  static FibreReport of(Scenario& scenario, bool simulates);

  std::optional<FibrePlacement> servers_alone;
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): it lists one more
  TRIODE_JSON_FIELDS(optimal, lower_bound_us, predicted_us, simulated_us, requests, sites, warnings,
                     error, servers_alone)
};

}  // namespace triode

// The report of `triode serving`: every accelerator at every load.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "triode/photonics/serving/study.hpp"
#include "triode/platform/formats/report.hpp"

namespace triode {

struct ServingReport {
  struct ModelCost {
    std::string name;
    double multiplications = 0;
    NamedValues<double> energy_j;  // by accelerator
    TRIODE_JSON_FIELDS(name, multiplications, energy_j)
  };
  struct LoadPoint {
    std::string accelerator;
    double load_mbps = 0, requests_per_second = 0, utilisation = 0;
    TimeSummary serve_ms;
    NamedValues<double> serve_ms_by_model;
    double energy_j = 0, always_on_energy_j = 0;
    double ratio = 0;  // of serve times, to those of the first accelerator
    TRIODE_JSON_FIELDS(accelerator, load_mbps, requests_per_second, utilisation, serve_ms,
                       serve_ms_by_model, energy_j, always_on_energy_j, ratio)
  };

  static ServingReport of(const photonics::ServingStudy& study,
                          const std::function<void(double share)>& on_progress);

  std::uint64_t requests = 0, runs = 0, seed = 0;
  std::vector<ModelCost> models;
  std::vector<LoadPoint> points;
  TRIODE_JSON_FIELDS(requests, runs, seed, models, points)
};

}  // namespace triode

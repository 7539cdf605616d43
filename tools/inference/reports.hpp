#pragma once

#include <functional>

#include "triode/photonics/serving/study.hpp"
#include "triode/tools/report/report.hpp"
#include "triode/tools/scenario/scenario.hpp"

namespace triode {

// `triode serving`: every accelerator at every load.
Report serving_report(const photonics::ServingStudy& study,
                      const std::function<void(double share)>& on_progress);

// `triode plan fibre`: the plan beside one that has only the servers, and perhaps both simulated.
Report fibre_report(Scenario& scenario, bool simulates);

}  // namespace triode

#pragma once

#include <optional>
#include <string>

#include "triode/tools/report/report.hpp"

namespace triode {

struct PlotRequest {
  std::string results;
  std::optional<std::string> x;
  std::optional<std::string> y;
  std::optional<std::string> by;
  std::optional<std::string> output;
};

// Runs the Python package's plotting, and returns its report, which lists the `files`.
Report plot(const PlotRequest& request);

}  // namespace triode

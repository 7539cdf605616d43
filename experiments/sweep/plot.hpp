// `triode plot`: draws a sweep's results, or a report.
#pragma once

#include "triode/platform/formats/json_fields.hpp"

namespace triode {

struct PlotOptions {
  std::string results;
  std::optional<std::string> x;
  std::vector<std::string> y;
  std::optional<std::string> by;
  std::optional<std::string> output;
  std::optional<std::string> baseline;
  std::optional<std::string> width;
  bool cdf = false;
};

struct PlotReport {
  std::vector<std::string> files, warnings;
  TRIODE_JSON_FIELDS(files, warnings)
};

// Runs the Python package's plotting.
PlotReport plot(const PlotOptions& request);

}  // namespace triode

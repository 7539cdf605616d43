// `triode analyze`: finds the stragglers in packet captures.
#pragma once

#include "triode/pcap_io/files/merged_captures.hpp"
#include "triode/straggler/analysis/analysis_report.hpp"

namespace triode {

struct AnalyzeOptions {
  std::vector<std::string> captures;
  std::vector<std::uint16_t> udp_ports;  // in addition to the default, and a recording's own
  std::optional<Duration> threshold;
  std::optional<std::filesystem::path> csv;
  std::optional<std::filesystem::path> steps;
  std::function<void(MergedCaptures::Progress)> on_progress;
};

// The captures are merged by time. If one is truncated, the report covers its complete frames and
// has an `error`, and the output files do not replace older ones.
AnalysisReport analyze(const AnalyzeOptions& options);

}  // namespace triode

#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "triode/pcap_io/files/merged_captures.hpp"
#include "triode/tools/report/report.hpp"

namespace triode {

struct AnalysisPlan {
  std::vector<std::string> captures;
  std::vector<std::uint16_t> udp_ports;  // beside the usual one, and a recording's own
  std::optional<Duration> threshold;
  std::optional<std::filesystem::path> csv;
  std::optional<std::filesystem::path> steps;
  std::function<void(MergedCaptures::Progress)> on_progress;
};

// Says who straggled in the captures, which are merged by time. If one is cut short, the report
// covers its whole frames, and has an `error`; and the files replace no older ones.
Report analyze(const AnalysisPlan& plan);

}  // namespace triode

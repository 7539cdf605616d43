#pragma once

#include <map>
#include <set>

#include "triode/straggler/analysis/job_tracker.hpp"

namespace triode {

struct AnalysisSettings {
  std::set<std::uint16_t> udp_ports{default_udp_port};
  std::optional<Duration> threshold;
  std::map<JobId, JobHint> hints;
};

// Works out who straggled, and when, from frames alone: a capture's, or a running switch's.
class Analysis : Pinned {
 public:
  Analysis(AnalysisSettings settings, Findings& findings)
      : settings_{std::move(settings)}, findings_{findings} {}

  // Times never go back.
  void observe(Time time, const Frame& frame);
  // Lets generations end although no frame comes.
  void pass_time(Time time);
  std::vector<JobConclusion> finish();

  // Datagrams on the jobs' ports that were snapped too short to read.
  [[nodiscard]] std::uint64_t unreadable() const { return unreadable_; }

 private:
  AnalysisSettings settings_;
  Findings& findings_;
  std::map<JobId, JobTracker> jobs_;
  std::uint64_t unreadable_ = 0;
};

}  // namespace triode

// Works out who straggled, and when, from frames alone: those of a capture, or of a running switch.
#pragma once

#include <map>
#include <set>

#include "triode/straggler/analysis/job_sorter.hpp"
#include "triode/straggler/analysis/job_tracker.hpp"

namespace triode {

struct AnalysisSettings {
  std::set<std::uint16_t> udp_ports{default_udp_port};
  std::optional<Duration> threshold;
  std::multimap<JobId, JobHint> hints;
  // How far out of order frames may come. Wireshark writes each interface's in turn.
  Duration disorder{};
};

class Analysis : Pinned {
 public:
  Analysis(AnalysisSettings settings, AnalysisSink& listener)
      : settings_{std::move(settings)}, listener_{listener} {}

  void observe(Time time, const Frame& frame);
  // Lets generations end although no frame comes.
  void pass_time(Time time);
  std::vector<JobConclusion> finish();

  // Datagrams on the jobs' ports that were snapped too short to read.
  [[nodiscard]] std::uint64_t unreadable() const { return unreadable_; }
  // Messages that came too far out of order to be re-sorted, and so count as later than they were.
  [[nodiscard]] std::uint64_t misplaced() const { return misplaced_; }
  // Messages that were ignored because their job id is in use at too many switches.
  [[nodiscard]] std::uint64_t unsorted() const { return unsorted_; }

 private:
  struct JobsWithOneId {
    JobSorter sorter;
    JobTracker::Numbering numbering;
  };

  static constexpr std::size_t max_held = 262'144;

  void release(Time time, const ObservedMessage& observed);
  void release_until(Time time);
  AnalysisSettings settings_;
  AnalysisSink& listener_;
  std::map<JobId, JobsWithOneId> ids_;
  std::map<JobKey, JobTracker> jobs_;
  std::multimap<Time, ObservedMessage> held_;
  Time released_until_;
  std::uint64_t unreadable_ = 0;
  std::uint64_t misplaced_ = 0;
  std::uint64_t unsorted_ = 0;
};

}  // namespace triode

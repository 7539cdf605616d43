#include "triode/straggler/analysis/analysis.hpp"

namespace triode {

void Analysis::observe(Time time, const Frame& frame) {
  const bool is_readable =
      for_each_sighting(frame, settings_.udp_ports, [&](const Sighting& sighting) {
        const JobId job = sighting.message.job;
        jobs_.try_emplace(job, job, settings_.hints[job], settings_.threshold, findings_)
            .first->second.observe(time, sighting);
      });
  if (!is_readable) ++unreadable_;
}

void Analysis::pass_time(Time time) {
  for (auto& [job, tracker] : jobs_) tracker.pass_time(time);
}

std::vector<JobConclusion> Analysis::finish() {
  std::vector<JobConclusion> conclusions;
  for (auto& [job, tracker] : jobs_) {
    if (auto conclusion = tracker.finish()) conclusions.push_back(std::move(*conclusion));
  }
  return conclusions;
}

}  // namespace triode

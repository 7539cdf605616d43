#include "triode/straggler/analysis/analysis.hpp"

namespace triode {

void Analysis::observe(Time time, const Frame& frame) {
  const bool is_readable =
      for_each_message(frame, settings_.udp_ports, [&](const ObservedMessage& observed) {
        if (!JobTracker::follows(observed.message.kind)) return;
        ids_[observed.message.job].sorter.preview(observed);
        if (settings_.disorder == Duration{}) {
          release(time, observed);
        } else {
          held_.emplace_hint(held_.end(), time, observed);
        }
      });
  if (!is_readable) ++unreadable_;
  release_until(time - settings_.disorder);
}

void Analysis::release_until(Time time) {
  while (!held_.empty() && (held_.begin()->first <= time || held_.size() > max_held)) {
    const auto earliest = held_.extract(held_.begin());
    release(earliest.key(), earliest.mapped());
  }
}

void Analysis::release(Time time, const ObservedMessage& observed) {
  if (time < released_until_) ++misplaced_;
  released_until_ = std::max(released_until_, time);
  const JobId id = observed.message.job;
  JobsWithOneId& same_id = ids_[id];
  const auto index = same_id.sorter.job_of(observed);
  if (!index) {
    ++unsorted_;
    return;
  }
  const JobKey key{.id = id, .index = *index};
  JobTracker& tracker =
      jobs_.try_emplace(key, key, same_id.numbering, settings_.threshold, listener_).first->second;
  for (auto [hint, end] = settings_.hints.equal_range(id); hint != end; ++hint) {
    if (hint->second.root != observed.switch_address()) continue;
    tracker.take_hint(hint->second);
    settings_.hints.erase(hint);
    break;
  }
  tracker.observe(released_until_, observed);
}

void Analysis::pass_time(Time time) {
  for (auto& [job, tracker] : jobs_) tracker.pass_time(time);
}

std::vector<JobConclusion> Analysis::finish() {
  release_until(Time::max());
  std::vector<JobConclusion> conclusions;
  for (auto& [job, tracker] : jobs_) {
    if (auto conclusion = tracker.finish()) conclusions.push_back(std::move(*conclusion));
  }
  return conclusions;
}

}  // namespace triode

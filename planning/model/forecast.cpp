#include "triode/planning/model/forecast.hpp"

#include <algorithm>

#include "triode/planning/model/indices.hpp"

namespace triode::planning {
namespace {

using Limit = JobForecast::Limit;

// Sets the pacing gaps by progressive filling: the slowest jobs first, and then the others in the
// capacity that remains.
class Pacer {
 public:
  Pacer(const CostModel& model, std::span<const ResourceUsage> footprints, const Windows& windows)
      : model_{model},
        footprints_{footprints},
        windows_{windows},
        unfixed_{indices(footprints.size())},
        free_share_(model.resources(), 1) {}

  std::vector<JobForecast> fix_all() {
    std::vector<JobForecast> jobs(footprints_.size());
    while (!unfixed_.empty()) {
      const std::vector<Seconds> needed = times_at_resources();
      Seconds longest = std::ranges::max(needed);
      for (const std::size_t j : unfixed_) longest = std::max(longest, uncontended(j));
      std::erase_if(unfixed_, [&](std::size_t j) { return fix(j, longest, needed, jobs[j]); });
    }
    return jobs;
  }

 private:
  [[nodiscard]] Seconds uncontended(std::size_t j) const {
    const Job& job = model_.jobs()[j];
    // A tensor that fits in its window never waits for a result, so it need not be paced for one.
    if (job.blocks <= windows_[j]) return job.for_all_blocks(job.min_gap);
    return uncontended_time(job, footprints_[j], windows_[j]);
  }

  [[nodiscard]] std::vector<Seconds> times_at_resources() const {
    std::vector<Seconds> times(model_.resources());
    for (const std::size_t j : unfixed_) {
      const Job& job = model_.jobs()[j];
      for (const ResourceUsage::Use& use : footprints_[j].uses) {
        const std::size_t at = use.resource.value();
        times[at] +=
            job.for_all_blocks(model_.time_of(use, job)) / std::max(free_share_[at], rounding);
      }
    }
    return times;
  }

  // Sets the job's gap if it is one of the jobs that take `longest`. Returns false otherwise.
  bool fix(std::size_t j, Seconds longest, const std::vector<Seconds>& needed, JobForecast& fixed) {
    const Job& job = model_.jobs()[j];
    const Seconds nearly = longest * (1 - rounding);
    for (const ResourceUsage::Use& use : footprints_[j].uses) {
      if (needed[use.resource.value()] >= nearly) fixed.bottlenecks.push_back(use.resource);
    }
    if (!fixed.bottlenecks.empty()) {
      fixed.limit = Limit::resources;
    } else if (job.for_all_blocks(job.min_gap) >= nearly) {
      fixed.limit = Limit::given_gap;
    } else if (uncontended(j) < nearly) {
      return false;
    }
    fixed.gap = longest / static_cast<double>(job.blocks);
    if (fixed.gap == Seconds{}) return true;
    for (const ResourceUsage::Use& use : footprints_[j].uses) {
      free_share_[use.resource.value()] -= model_.time_of(use, job) / fixed.gap;
    }
    return true;
  }

  const CostModel& model_;
  std::span<const ResourceUsage> footprints_;
  const Windows& windows_;
  std::vector<std::size_t> unfixed_;
  std::vector<double> free_share_;
};

}  // namespace

Seconds uncontended_time(const Job& job, const ResourceUsage& footprint, std::size_t window) {
  return job.for_all_blocks(
      std::max(footprint.round_trip() / static_cast<double>(window), job.min_gap));
}

Forecast forecast_of(const CostModel& model, std::span<const ResourceUsage> footprints,
                     const Windows& windows) {
  Forecast all{.jobs = Pacer{model, footprints, windows}.fix_all(),
               .link_loads = std::vector<ByteSize>(model.links())};
  std::vector<std::size_t> users(model.resources());
  for (const ResourceUsage& usage : footprints) {
    for (const ResourceUsage::Use& use : usage.uses) ++users[use.resource.value()];
  }
  for (std::size_t j = 0; j < footprints.size(); ++j) {
    const Job& job = model.jobs()[j];
    JobForecast& own = all.jobs[j];
    own.round_trip = footprints[j].round_trip();
    own.time = job.for_all_blocks(own.gap) - own.gap + own.round_trip;
    own.load = {footprints[j].hops * job.stream.bytes};
    all.streaming = std::max({all.streaming, job.for_all_blocks(own.gap),
                              uncontended_time(job, footprints[j], windows[j])});
    all.longest = std::max(all.longest, own.time);
    all.load.bytes += own.load.bytes;
    for (const ResourceUsage::Use& use : footprints[j].uses) {
      const std::size_t at = use.resource.value();
      const std::uint64_t bytes = use.packets() * job.stream.bytes;
      if (model.is_link(use.resource)) all.link_loads[at].bytes += bytes;
      if (job.server && use.resource == model.adder_of(*job.server)) all.server_load.bytes += bytes;
      if (users[at] > 1 && model.time_at(use.resource, job) > Seconds{}) {
        own.shares_a_resource = true;
      }
    }
  }
  return all;
}

}  // namespace triode::planning

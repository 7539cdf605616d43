#include "triode/planning/model/contention.hpp"

#include <algorithm>
#include <map>

#include "triode/aggregation/worker/congestion_window.hpp"
#include "triode/planning/model/indices.hpp"

namespace triode::planning {
namespace {

constexpr int max_sweeps = 40;
constexpr int bisections = 24;

Seconds tightest_use(const CostModel& model, const Job& job, const ResourceUsage& usage) {
  Seconds longest{};
  for (const ResourceUsage::Use& use : usage.uses)
    longest = std::max(longest, model.time_of(use, job));
  return longest;
}

// A fluid model. Each overloaded resource builds the queue at which its jobs, slowed by that delay
// and by its marks, just fill it. Those rates hold until a job finishes.
class FluidNetwork {
 public:
  FluidNetwork(const CostModel& model, std::span<const ResourceUsage> usages,
               const Windows& windows, const Forecast& paced) {
    std::map<Resource, Queue> all;
    for (const std::size_t j : indices(usages.size())) {
      const Job& job = model.jobs()[j];
      flows_.push_back(
          {.min_gap = job.is_responsive ? own_gap(model, job, usages[j]) : paced.jobs[j].gap,
           .round_trip = usages[j].round_trip(),
           .max_window = job.blocks <= windows[j] ? HUGE_VAL : static_cast<double>(windows[j]),
           .is_responsive = job.is_responsive,
           .blocks_left = static_cast<double>(job.blocks)});
      for (const ResourceUsage::Use& use : usages[j].uses) {
        Queue& queue = all[use.resource];
        const LinkSettings link =
            model.is_link(use.resource) ? model.link_of(use.resource) : LinkSettings{};
        queue.ramp = EcnMarker::Ramp::of(link.ecn_threshold, link.queue);
        queue.per_byte = model.time_at(use.resource, job) / static_cast<double>(job.packet.bytes);
        queue.users.push_back({j, model.time_of(use, job), static_cast<double>(use.packets())});
      }
    }
    for (auto& [resource, queue] : all) {
      if (queue.users.size() > 1) queues_.push_back(std::move(queue));
    }
  }

  // For each job, when its last result comes.
  std::vector<Seconds> run() {
    std::vector<Seconds> ends(flows_.size());
    std::vector<std::size_t> running = indices(flows_.size());
    for (Seconds now{}; !running.empty();) {
      settle();
      const auto time_left = [&](std::size_t j) { return flows_[j].blocks_left * flows_[j].gap(); };
      const Seconds span = time_left(std::ranges::min(running, {}, time_left));
      now += span;
      std::erase_if(running, [&](std::size_t j) {
        Flow& flow = flows_[j];
        const bool finishes = time_left(j) <= span * (1 + rounding);
        flow.blocks_left = finishes ? 0 : flow.blocks_left - (span / flow.gap());
        if (finishes) ends[j] = now - std::min(flow.gap(), flow.round_trip) + flow.round_trip;
        return finishes;
      });
    }
    return ends;
  }

 private:
  struct Flow {
    [[nodiscard]] Seconds gap() const {
      if (!is_responsive) return min_gap;
      const double window = CongestionWindow::steady_size(1 - std::exp(log_unmarked));
      return std::max(min_gap, round_trip / std::min(window, max_window));
    }

    Seconds min_gap;
    Seconds round_trip;  // with the queues
    double max_window;
    bool is_responsive;
    double blocks_left;
    double log_unmarked = 0;  // of the chance that no packet of a block is marked
  };

  struct Queue {
    struct User {
      std::size_t flow;
      Seconds per_block;
      double packets;
    };

    EcnMarker::Ramp ramp;
    Seconds per_byte;
    std::vector<User> users;
    double chance = 0;  // of a mark
    double bytes = 0;
  };

  // Events, which may raise the rates, are no part of the forecast.
  static Seconds own_gap(const CostModel& model, const Job& job, const ResourceUsage& usage) {
    return std::max(tightest_use(model, job, usage), job.min_gap);
  }

  // From 0 to 1, the queue fills up to its ramp. From 1 to 2, it climbs the ramp.
  void set_level(Queue& queue, double level) {
    const auto first = static_cast<double>(queue.ramp.first);
    const double chance = std::clamp(level - 1, 0.0, 0.999);
    const double bytes =
        (std::min(level, 1.0) * first) + (chance * (static_cast<double>(queue.ramp.last) - first));
    const double log_change = std::log1p(-chance) - std::log1p(-queue.chance);
    for (const Queue::User& user : queue.users) {
      flows_[user.flow].round_trip += (bytes - queue.bytes) * queue.per_byte;
      flows_[user.flow].log_unmarked += user.packets * log_change;
    }
    queue.chance = chance;
    queue.bytes = bytes;
  }

  [[nodiscard]] bool is_overloaded(const Queue& queue) const {
    double load = 0;
    for (const Queue::User& user : queue.users) {
      if (flows_[user.flow].blocks_left > 0) load += user.per_block / flows_[user.flow].gap();
    }
    return load > 1 + 1e-6;
  }

  void settle() {
    for (int sweep = 0; sweep < max_sweeps; ++sweep) {
      bool has_changed = false;
      for (Queue& queue : queues_) {
        const double before = queue.bytes;
        set_level(queue, 0);
        if (is_overloaded(queue)) fill(queue);
        has_changed = has_changed || std::abs(queue.bytes - before) > 1;
      }
      if (!has_changed) return;
    }
  }

  void fill(Queue& queue) {
    double low = 0;
    double high = 2;
    for (int step = 0; step < bisections; ++step) {
      const double middle = (low + high) / 2;
      set_level(queue, middle);
      (is_overloaded(queue) ? low : high) = middle;
    }
  }

  std::vector<Flow> flows_;
  std::vector<Queue> queues_;  // that jobs share
};

}  // namespace

Seconds gap_when_alone(const CostModel& model, const Job& job, const ResourceUsage& usage) {
  return std::max(tightest_use(model, job, usage) / model.problem().speed_up, job.min_gap);
}

double window_when_alone(const CostModel& model, const Job& job, const ResourceUsage& usage) {
  const Seconds longest = usage.round_trip() + (2 * model.problem().added_delay);
  return 2 * longest / gap_when_alone(model, job, usage);
}

void forecast_contention(const CostModel& model, std::span<const ResourceUsage> usages,
                         const Windows& windows, Forecast& forecast) {
  const std::vector<Seconds> ends = FluidNetwork{model, usages, windows, forecast}.run();
  forecast.longest = {};
  for (const std::size_t j : indices(ends.size())) {
    JobForecast& own = forecast.jobs[j];
    if (model.jobs()[j].is_responsive && own.shares_a_resource) own.time = ends[j];
    forecast.longest = std::max(forecast.longest, own.time);
  }
}

}  // namespace triode::planning

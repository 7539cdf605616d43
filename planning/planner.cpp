#include "triode/planning/planner.hpp"

#include <fmt/format.h>

#include <bit>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/planning/model/indices.hpp"
#include "triode/planning/roles/baselines.hpp"
#include "triode/planning/roles/nearest.hpp"

namespace triode::planning {
namespace {

Trees baseline(CostModel& model, Algorithm algorithm, const Options& options) {
  using enum Algorithm;
  if (algorithm == greedy) return planning::greedy(model);
  if (algorithm == atp) return atp_like(model);
  if (algorithm == switchml) return switchml_like(model, options.only_switch);
  return algorithm == nearest ? nearest_aggregators(model, options.cache) : server_only(model);
}

std::vector<Trees> all_baselines(CostModel& model, const Options& options) {
  std::vector<Trees> baselines{server_only(model), greedy(model), atp_like(model),
                               nearest_aggregators(model, options.cache)};
  try {
    baselines.push_back(switchml_like(model, options.only_switch));
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the others have found room
  }
  return baselines;
}

Multicast multicast_for(const CostModel& model, const Trees& up, std::optional<Multicast> wanted) {
  const auto overloaded = overloaded_copier(model, up);
  if (overloaded && wanted == Multicast::same) {
    throw InputError{fmt::format(
        "results cannot descend the same trees, as '{}' is short of copies; raise its `copies`, or "
        "choose other `trees`",
        model.topology().name(*overloaded))};
  }
  if (!overloaded) return wanted.value_or(Multicast::same);
  return wanted.value_or(up.size() == 1 ? Multicast::inmnt : Multicast::kmmt);
}

// Pacing keeps queues short, but after a straggler a root may close a whole window at once. So each
// window is reduced to fit the queues, as far as that does not slow the job.
void trim_windows(const CostModel& model, std::span<const ResourceUsage> usages,
                  const Forecast& forecast, Windows& windows) {
  const Windows fitting = windows_within_queues(model, usages);
  for (std::size_t j = 0; j < windows.size(); ++j) {
    // Doubled to allow for other jobs' packets, which the round trip leaves out.
    const Job& job = model.jobs()[j];
    const double needed = job.is_responsive
                              ? window_when_alone(model, job, usages[j])
                              : 2 * forecast.jobs[j].round_trip / forecast.jobs[j].gap;
    for (const std::size_t window : model.candidate_windows(j)) {
      if (window >= fitting[j] && static_cast<double>(window) >= needed) {
        windows[j] = std::min(windows[j], window);
      }
    }
  }
}

// The memory that the windows leave free at a switch is shared among its roots, for their history.
void allot_memory(const CostModel& model, std::span<const ResourceUsage> usages,
                  std::vector<JobRoles>& all) {
  FreeMemory free{model.topology()};
  std::map<NodeId, std::size_t> roots_at;
  for (std::size_t j = 0; j < all.size(); ++j) {
    free.take(usages[j], all[j].window);
    ++roots_at[all[j].root()];
  }
  for (std::size_t j = 0; j < all.size(); ++j) {
    JobRoles& roles = all[j];
    for (const auto& [node, each] : usages[j].memory) {
      const std::uint64_t spare =
          node == roles.root() ? free.at(node).bytes / roots_at.at(node) : 0;
      roles.memory[node] = {(each.bytes * roles.window) + spare};
    }
    if (const auto max = model.jobs()[j].root_memory) {
      ByteSize& memory = roles.memory.try_emplace(roles.root(), *max).first->second;
      memory = std::min(memory, *max);
    }
  }
}

Plan completed(CostModel& model, Trees up, const Options& options) {
  Plan plan;
  std::vector<ResourceUsage> usages;
  Windows windows;
  const auto evaluate = [&](const Trees& down) {
    usages = model.footprints(up, down);
    windows = WindowChooser{model}.choose(usages).value_or(Windows{});
    plan.forecast = forecast_of(model, usages, windows);
  };
  evaluate(up);
  plan.multicast = multicast_for(model, up, options.multicast);
  auto [down, refused] = result_trees(model, up, plan.forecast, plan.multicast);
  plan.refused_sessions = std::move(refused);
  evaluate(down);
  trim_windows(model, usages, plan.forecast, windows);

  for (std::size_t j = 0; j < up.size(); ++j) {
    const Seconds gap = plan.forecast.jobs[j].gap * (1 - rounding);
    plan.jobs.push_back({.up = std::move(up[j]),
                         .down = std::move(down[j]),
                         .window = windows[j],
                         .gap = std::chrono::ceil<Duration>(gap)});
  }
  allot_memory(model, usages, plan.jobs);
  forecast_contention(model, usages, windows, plan.forecast);
  return plan;
}

Plan solved(CostModel& model, Algorithm algorithm, const Options& options) {
  const std::vector<Trees> baselines = all_baselines(model, options);
  SolverResult found = dina(model, baselines);
  if (algorithm == Algorithm::exact) found = exact(model, std::move(found.trees), options.nodes);
  Plan plan = completed(model, found.trees, options);
  plan.is_as_solved =
      std::ranges::all_of(plan.jobs, [](const JobRoles& job) { return job.down == job.up; });
  // The search assumed that results descend the same trees. With other trees for results, a
  // baseline may be faster. So it may when congestion control shares the links otherwise than the
  // search did, though `exact` answers for the search's own measure.
  const bool has_contention = std::ranges::any_of(indices(plan.jobs.size()), [&](std::size_t j) {
    return model.jobs()[j].is_responsive && plan.forecast.jobs[j].shares_a_resource;
  });
  if (!plan.is_as_solved || (has_contention && algorithm == Algorithm::dina)) {
    for (const Trees& trees : baselines) {
      Plan other = completed(model, trees, options);
      if (other.forecast.longest < plan.forecast.longest * (1 - rounding)) plan = std::move(other);
    }
  }
  plan.proof = found.proof;
  return plan;
}

}  // namespace

Plan make_plan(CostModel& model, Algorithm algorithm, const Options& options) {
  if (algorithm == Algorithm::dina || algorithm == Algorithm::exact)
    return solved(model, algorithm, options);
  return completed(model, baseline(model, algorithm, options), options);
}

Windows windows_within_queues(const CostModel& model, std::span<const ResourceUsage> footprints) {
  std::map<Resource, std::uint64_t> per_block;
  for (std::size_t j = 0; j < footprints.size(); ++j) {
    for (const ResourceUsage::Use& use : footprints[j].uses) {
      per_block[use.resource] += use.packets() * model.jobs()[j].packet.bytes;
    }
  }
  const Topology& topology = model.topology();
  Windows windows(footprints.size(), std::numeric_limits<std::size_t>::max());
  for (std::size_t j = 0; j < footprints.size(); ++j) {
    for (const ResourceUsage::Use& use : footprints[j].uses) {
      if (!model.is_link(use.resource)) continue;
      const auto [from, to] = model.ends_of(use.resource);
      if (!topology.node(from).is_switch) continue;
      const ByteSize queue = topology.cables()[topology.cable_between(from, to).value_or(0)].queue;
      windows[j] = std::clamp<std::size_t>(std::bit_floor(queue.bytes / per_block.at(use.resource)),
                                           1, windows[j]);
    }
  }
  return windows;
}

std::vector<Claims> claims_of(CostModel& model, std::span<const JobRoles> roles) {
  PlanningProblem paced = model.problem();
  std::vector<ResourceUsage> usages(roles.size());
  Windows windows(roles.size());
  for (std::size_t j = 0; j < roles.size(); ++j) {
    paced.jobs[j].min_gap = roles[j].gap;
    usages[j] = model.footprint(paced.jobs[j], roles[j].up, roles[j].down);
    windows[j] = roles[j].window;
  }
  const Forecast forecast = forecast_of(CostModel{paced}, usages, windows);

  std::vector<Claims> all(roles.size());
  for (std::size_t j = 0; j < roles.size(); ++j) {
    for (const ResourceUsage::Use& use : usages[j].uses) {
      const Seconds time = model.time_of(use, paced.jobs[j]);
      all[j].push_back({use.resource.value(), time / forecast.jobs[j].gap});
    }
    for (const auto& [node, bytes] : roles[j].memory) {
      const auto memory = model.topology().node(node).memory;
      if (!memory) continue;
      all[j].push_back({model.resources() + node.value(),
                        static_cast<double>(bytes.bytes) / static_cast<double>(memory->bytes)});
    }
  }
  return all;
}

}  // namespace triode::planning

#include "triode/experiments/sweep/own_measures.hpp"

namespace triode {
namespace {

// With more than this, only the sums over all switches have columns.
constexpr std::size_t max_switches_apart = 16;

void add_measures(const std::string& owner, const MeasuresReport& measures, UserMeasures& all) {
  all.owners.insert(owner);
  for (const auto& [name, count] : measures.counts) {
    all.by_column[owner + name] = count;
    all.owner_of_count[owner + name] = owner;
  }
  for (const auto& [name, value] : measures.values) all.by_column[owner + name] = value;
  for (const auto& [name, distribution] : measures.distributions) {
    const std::string column = owner + name;
    all.by_column.try_emplace(column, distribution.mean);
    all.by_column.try_emplace(column + ".p50", distribution.p50);
    all.by_column.try_emplace(column + ".p99", distribution.p99);
  }
}

void add_counters(std::vector<StoredRun::SwitchCounters> switches, UserMeasures& all) {
  std::erase_if(switches,
                [](const auto& each) { return !each.counters || each.counters->empty(); });
  std::map<std::string, std::uint64_t> sums;
  for (const auto& [node, counters] : switches) {
    for (const auto& [name, count] : counters.value_or(decltype(sums){})) {
      sums["switch." + name] += count;
      if (switches.size() > 1 && switches.size() <= max_switches_apart)
        all.by_column[fmt::format("node.{}.{}", node, name)] = count;
    }
  }
  all.by_column.insert(sums.begin(), sums.end());
}

}  // namespace

UserMeasures UserMeasures::of(const StoredRun& run, const JobReport* job) {
  UserMeasures all;
  for (const AppReport& app : run.apps.value_or(std::vector<AppReport>{})) {
    const std::string owner = fmt::format("app.{}.", app.name);
    add_measures(owner, app.measures.value_or(MeasuresReport{}), all);
    if (app.finished_ms || !app.background)
      all.by_column[owner + "finished_ms"] = app.finished_ms ? *app.finished_ms : JsonScalar{};
  }
  if (run.switches) add_counters(*run.switches, all);
  if (job != nullptr && job->policy_measures) add_measures("policy.", *job->policy_measures, all);
  return all;
}

}  // namespace triode

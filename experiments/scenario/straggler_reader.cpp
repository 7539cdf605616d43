#include "triode/experiments/scenario/straggler_reader.hpp"

#include <iterator>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/experiments/scenario/limits.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_patterns = 1000;
constexpr double max_factor = 1000;
constexpr auto follows_data_words = std::to_array<Keyword<bool>>({{"data", true}, {"rank", false}});

Rank read_rank(const Settings& table, const ScenarioJob& job) {
  return Rank{table.count("rank", {0, job.workers() - 1}).value_or(job.workers() - 1)};
}

void require_compute(const Settings& table, const ScenarioJob& job) {
  const Schedule& schedule = job.workload.schedule;
  if (schedule.compute == Duration{} && !schedule.trace) {
    table.fail("pattern", "this stretches the job's `compute`, which is zero; set that");
  }
}

void read_slow_worker(const Settings& table, ScenarioJob& job) {
  table.require({"probability"});
  // A plain number counts normal steps.
  const auto length = [&](const char* key, double usual) {
    const std::string text = table.text(key).value_or("");
    if (!text.empty() && std::isalpha(static_cast<unsigned char>(text.back())) != 0) {
      return table.duration(key, {0s, 1h}).value_or(0s);
    }
    const double steps = table.number(key, {0, max_factor}).value_or(usual);
    return std::chrono::round<Duration>(steps * job.normal_step);
  };
  const SlowWorker pattern{.probability = table.parsed("probability", parse_share).value_or(0),
                           .points = table.count("points", {1, 100}).value_or(SlowWorker{}.points),
                           .shortest = length("shortest", 0.5),
                           .longest = length("longest", 2)};
  if (pattern.shortest > pattern.longest) {
    table.fail(table.has("longest") ? "longest" : "shortest",
               fmt::format("the shortest pause, {}, is over the longest, {}",
                           to_string(pattern.shortest), to_string(pattern.longest)));
  }
  job.workload.schedule.patterns.emplace_back(pattern);
}

void read_slow_rank(const Settings& table, ScenarioJob& job) {
  require_compute(table, job);
  job.workload.schedule.patterns.emplace_back(
      SlowRank{.rank = read_rank(table, job),
               .factor = table.number("factor", {1, max_factor}).value_or(2)});
}

void read_periodic(const Settings& table, ScenarioJob& job) {
  table.require({"pause"});
  job.workload.schedule.patterns.emplace_back(PeriodicPause{
      .rank = read_rank(table, job),
      .pause = table.duration("pause", {0s, 1h}).value_or(0s),
      .every = static_cast<std::uint32_t>(table.count("every", {1, max_iterations}).value_or(10))});
}

void read_heavy_tail(const Settings& table, ScenarioJob& job) {
  require_compute(table, job);
  job.workload.schedule.patterns.emplace_back(
      HeavyTail{.shape = table.number("shape", {0.1, 100}).value_or(HeavyTail{}.shape),
                .max = table.number("cap", {1, max_factor}).value_or(HeavyTail{}.max)});
}

void read_crash(const Settings& table, ScenarioJob& job) {
  table.require({"at"});
  const Crash crash{.rank = read_rank(table, job),
                    .at = table.duration("at", {0s, max_run}).value_or(0s),
                    .back = table.duration("back", {0s, max_run})};
  if (crash.back && crash.back <= crash.at)
    table.fail("back", "this counts from the job's start, as `at` does, so give a later time");
  job.workload.schedule.patterns.emplace_back(crash);
}

void read_trace(const Settings& table, ScenarioJob& job) {
  table.require({"path"});
  Schedule& schedule = job.workload.schedule;
  if (schedule.trace || !schedule.patterns.empty()) {
    table.fail("pattern", "a job has one trace, before its other patterns");
  }
  const StepTrace::Selection selection{.job = table.count("job", {0, max_job_id}),
                                       .run = table.count("run", {0, max_seed})};
  schedule.trace = std::make_shared<StepTrace>(table.blaming(
      "path", [&] { return StepTrace::read(table.path("path").value_or(""), selection); }));
  if (schedule.trace->ranks() != job.workers()) {
    table.fail("path", fmt::format("the trace has {} ranks, and the job {} workers",
                                   schedule.trace->ranks(), job.workers()));
  }
  schedule.trace_follows_data = table.choice("follows", follows_data_words).value_or(true);
  job.normal_step += schedule.trace->median() - schedule.compute;
}

struct PatternReader {
  void (*read)(const Settings& table, ScenarioJob& job);
  std::array<std::string_view, 4> keys;
};

constexpr auto patterns = std::to_array<Keyword<PatternReader>>(
    {{"slow-worker", {read_slow_worker, {"probability", "points", "shortest", "longest"}}},
     {"slow-rank", {read_slow_rank, {"rank", "factor"}}},
     {"periodic", {read_periodic, {"rank", "pause", "every"}}},
     {"heavy-tail", {read_heavy_tail, {"shape", "cap"}}},
     {"crash", {read_crash, {"rank", "at", "back"}}},
     {"trace", {read_trace, {"path", "job", "run", "follows"}}},
     {"none", {[](const Settings& /*table*/, ScenarioJob& /*job*/) {}, {}}}});

std::vector<std::string_view> keys_of_all_patterns() {
  std::vector<std::string_view> keys;
  for (const auto& [word, pattern] : patterns) {
    std::ranges::copy_if(pattern.keys, std::back_inserter(keys), [&](std::string_view key) {
      return !key.empty() && std::ranges::count(keys, key) == 0;
    });
  }
  return keys;
}

}  // namespace

void read_stragglers(const Settings& job_table, ScenarioJob& job,
                     std::vector<std::string>& warnings) {
  const std::vector<Settings> tables = job_table.tables("stragglers");
  if (tables.size() > max_patterns) {
    job_table.fail("stragglers", fmt::format("a job has at most {} patterns", max_patterns));
  }
  const std::vector<std::string_view> known = keys_of_all_patterns();
  std::vector<std::string_view> allowed{"pattern"};
  allowed.insert(allowed.end(), known.begin(), known.end());

  for (const Settings& table : tables) {
    table.allow_only(allowed);
    if (table.is_empty()) continue;
    if (!table.has("probability")) table.require({"pattern"});
    const PatternReader pattern =
        table.choice("pattern", patterns).value_or(patterns.front().value);
    pattern.read(table, job);
    // They are no error, so that one table can serve a sweep over patterns.
    for (const std::string_view key : known) {
      if (!table.has(key) || std::ranges::count(pattern.keys, key) > 0) continue;
      warnings.push_back(fmt::format("job {}: the pattern `{}` takes no `{}`, so that is idle",
                                     job.id().value(),
                                     table.text("pattern").value_or("slow-worker"), key));
    }
    if (job.workload.schedule.longest_work() > max_run) {
      table.fail("pattern", fmt::format("a step could take over {}", to_string(max_run)));
    }
  }
}

}  // namespace triode

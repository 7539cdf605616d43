#include "triode/experiments/workload/step_trace.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <tuple>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/platform/formats/csv.hpp"
#include "triode/straggler/analysis/steps_file.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_step = 1h;
constexpr auto time_columns = std::to_array<Keyword<Duration>>(
    {{"compute_ms", 1ms}, {"compute_s", 1s}, {"compute_us", 1us}, {"compute_ns", 1ns}});

constexpr auto words_for_missing =
    std::to_array<std::string_view>({"", "NA", "N/A", "#N/A", "NaN", "nan"});

Duration median_of(std::vector<Duration>& times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

// The file's rows, as far as they are selected.
class Rows {
 public:
  Rows(const std::filesystem::path& path, StepTrace::Selection selection)
      : csv_{path, "rank"},
        step_{required("step")},
        rank_{required("rank")},
        job_{.name = "job", .column = find("job"), .wanted = selection.job},
        run_{.name = "run", .column = find("run"), .wanted = selection.run},
        version_{find("version")},
        micro_batch_{find("micro_batch")} {
    if (!micro_batch_) micro_batch_ = find("microbatch");
    for (const auto& [name, unit] : time_columns) {
      const auto column = find(name);
      if (column && unit_ != Duration{}) csv_.fail("there are two columns of times; keep one");
      if (column) std::tie(time_, unit_) = std::pair{*column, unit};
    }
    if (unit_ == Duration{}) {
      const std::string names = fmt::format("{}", fmt::join(csv_.columns(), ", "));
      fail(fmt::format("there is no column `compute_ms` (or _s, _us, _ns) among {:.200}; add it",
                       names));
    }
  }

  bool next() {
    while (csv_.next_row()) {
      if (version_ && whole(*version_) > StepsFile::version) {
        csv_.fail(fmt::format("this Triode reads version {}; upgrade it", StepsFile::version));
      }
      if (passes(job_) && passes(run_)) return true;
    }
    return false;
  }

  [[nodiscard]] std::size_t step() { return whole(step_); }

  [[nodiscard]] bool has_micro_batches() const { return micro_batch_.has_value(); }
  [[nodiscard]] std::size_t micro_batch() { return micro_batch_ ? whole(*micro_batch_) : 0; }

  [[nodiscard]] std::size_t rank() {
    const std::size_t rank = whole(rank_);
    if (rank >= max_workers) fail(fmt::format("a rank is from 0 to {}", max_workers - 1));
    return rank;
  }

  [[nodiscard]] std::optional<Duration> time() {
    if (std::ranges::count(words_for_missing, csv_.cell(time_)) > 0) return std::nullopt;
    const auto time = csv_.number(time_) * unit_;
    if (time < Duration{} || time > longest_step) {
      fail(fmt::format("a time is from 0 to {}, not '{}'", to_string(longest_step),
                       csv_.cell(time_)));
    }
    return std::chrono::round<Duration>(time);
  }

  [[noreturn]] void fail(std::string_view problem) const { csv_.fail(problem); }

 private:
  struct Filter {
    std::string_view name;
    std::optional<std::size_t> column;
    std::optional<std::size_t> wanted;
    std::optional<std::size_t> seen;
  };

  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const {
    const auto& columns = csv_.columns();
    if (std::ranges::count(columns, name) > 1) fail(fmt::format("two columns are `{}`", name));
    const auto at = std::ranges::find(columns, name);
    if (at == columns.end()) return std::nullopt;
    return static_cast<std::size_t>(at - columns.begin());
  }

  [[nodiscard]] std::size_t required(std::string_view name) const {
    const auto column = find(name);
    if (!column) fail(fmt::format("there is no column `{}`; add it", name));
    return *column;
  }

  [[nodiscard]] std::size_t whole(std::size_t column) {
    const double number = csv_.number(column);
    if (number < 0 || number > 1e15 || number != std::floor(number)) {
      fail(fmt::format("{}: give a whole number, not '{}'", csv_.columns()[column],
                       csv_.cell(column)));
    }
    return static_cast<std::size_t>(number);
  }

  bool passes(Filter& filter) {
    if (!filter.column) return true;
    const std::size_t value = whole(*filter.column);
    if (filter.wanted) return value == *filter.wanted;
    if (filter.seen.value_or(value) != value) {
      fail(fmt::format("the trace has more than one {0}; choose one with `{0} = {1}` by its `path`",
                       filter.name, value));
    }
    filter.seen = value;
    return true;
  }

  CsvReader csv_;
  std::size_t step_;
  std::size_t rank_;
  Filter job_;
  Filter run_;
  std::optional<std::size_t> version_;
  std::optional<std::size_t> micro_batch_;
  std::size_t time_ = 0;
  Duration unit_{};
};

void require_every_rank(const std::filesystem::path& path, const std::set<std::size_t>& ranks,
                        const std::map<std::size_t, std::vector<Duration>>& known_by_rank) {
  if (*ranks.rbegin() >= ranks.size()) {
    throw InputError{fmt::format("{}: its {} ranks go up to {}; number them from 0, with no gap",
                                 path.string(), ranks.size(), *ranks.rbegin())};
  }
  for (const std::size_t rank : ranks) {
    if (known_by_rank.contains(rank)) continue;
    throw InputError{
        fmt::format("{}: rank {} has no time in any step; give it one, or capture where every "
                    "rank's frames pass",
                    path.string(), rank)};
  }
}

}  // namespace

StepTrace StepTrace::read(const std::filesystem::path& path, Selection selection) {
  using MicroBatches = std::map<std::size_t, std::optional<Duration>>;
  std::map<std::size_t, std::map<std::size_t, MicroBatches>> by_step;  // and then by rank
  std::vector<Duration> known;
  std::set<std::size_t> ranks;
  std::map<std::size_t, std::vector<Duration>> known_by_rank;
  std::size_t micro_batches = 1;
  for (Rows rows{path, selection}; rows.next();) {
    const auto time = rows.time();
    MicroBatches& own = by_step[rows.step()][rows.rank()];
    if (!own.emplace(rows.micro_batch(), time).second) {
      rows.fail(fmt::format("step {} has a row for rank {}{} already", rows.step(), rows.rank(),
                            rows.has_micro_batches() ? " and this micro-batch" : ""));
    }
    ranks.insert(rows.rank());
    micro_batches = std::max(micro_batches, own.size());
    if (time) {
      known.push_back(*time);
      known_by_rank[rows.rank()].push_back(*time);
    }
    if (by_step.size() * ranks.size() * micro_batches > max_rows) {
      rows.fail(
          fmt::format("a trace has at most {} steps times ranks times micro-batches", max_rows));
    }
  }
  if (known.empty()) throw InputError{fmt::format("{}: there is no time to use", path.string())};
  require_every_rank(path, ranks, known_by_rank);

  StepTrace trace;
  trace.ranks_ = ranks.size();
  trace.micro_batches_ = micro_batches;
  const Duration usual = median_of(known);
  std::vector<Duration> totals;  // of the steps that have any time of their own
  for (auto& [step, times] : by_step) {
    for (const std::size_t rank : ranks) {
      const MicroBatches& own = times[rank];
      // With no row at all, a rank has a usual step.
      const Duration filler = own.empty() ? usual : Duration{};
      Work work{filler * static_cast<Duration::rep>(micro_batches), usual};
      bool is_timed = false;
      for (const auto& [number, time] : own) {
        work.last = time.value_or(usual);
        work.total += work.last;
        trace.micro_batch_times_.push_back(work.last);
        is_timed = is_timed || time;
      }
      if (is_timed) totals.push_back(work.total);
      trace.longest_ = std::max(trace.longest_, work.total);
      trace.work_.push_back(work);
      trace.micro_batch_times_.resize(trace.work_.size() * micro_batches, filler);
    }
  }
  trace.median_ = median_of(totals);
  for (auto& [rank, times] : known_by_rank) trace.medians_.push_back(median_of(times));
  return trace;
}

double StepTrace::share_of_last(std::size_t step, Rank rank) const {
  const auto [total, last] = work_at(step, rank);
  return std::chrono::duration<double>{last} / std::max(total, Duration{1});
}

}  // namespace triode

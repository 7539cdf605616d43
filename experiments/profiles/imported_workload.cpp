#include "triode/experiments/profiles/imported_workload.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/experiments/profiles/profile.hpp"
#include "triode/experiments/scenario/limits.hpp"
#include "triode/experiments/scenario/workload_reader.hpp"

namespace triode {
namespace {

// Anything smaller, beside larger ones, is a loss or a flag.
constexpr ByteSize min_bucket{4096};

struct ProfiledStep {
  std::vector<std::uint64_t> bytes;
  std::vector<ProfileTime> ready;
  ProfileTime compute{};
  ProfileTime waiting{};
};

[[noreturn]] void refuse_profile(const Profile& profile, std::string_view problem) {
  throw InputError{
      fmt::format("{}: {}\nRecord a job that uses DistributedDataParallel, with\n"
                  "  torch.profiler.profile(record_shapes=True, schedule=torch.profiler.schedule(\n"
                  "      wait=2, warmup=1, active=5, repeat=1), on_trace_ready=...)\n"
                  "and call the profiler's step() once after each of the optimiser's.",
                  profile.name, problem)};
}

// How much of the time before `until` the rank spent in `waits`, with its GPU idle.
ProfileTime time_waiting(const Profile& profile, std::span<const ProfileSpan> waits,
                         ProfileTime until) {
  ProfileTime sum{};
  ProfileTime counted = ProfileTime::min();
  for (const ProfileSpan& wait : waits) {
    const ProfileTime start = std::max(wait.start, counted);
    const ProfileTime end = std::min(wait.end, until);
    if (end <= start) continue;
    sum += end - start;
    counted = end;
    for (auto busy = std::ranges::upper_bound(profile.gpu_busy, start, {}, &ProfileSpan::end);
         busy != profile.gpu_busy.end() && busy->start < end; ++busy) {
      sum -= std::min(busy->end, end) - std::max(busy->start, start);
    }
  }
  return sum;
}

ProfiledStep step_in(const Profile& profile, ProfileSpan span,
                     std::map<std::string, std::uint64_t>& left_out) {
  const auto from = [&](ProfileTime time) {
    return std::ranges::lower_bound(profile.collectives, time, {}, &ProfiledCollective::called);
  };
  const std::span calls{from(span.start), from(span.end)};
  const auto is_large = [](const ProfiledCollective& each) {
    return each.is_all_reduce() && each.size >= min_bucket;
  };
  const bool has_large = std::ranges::any_of(calls, is_large);
  ProfiledStep step;
  std::vector<ProfileSpan> waits;
  ProfileSpan last_wait{span.start, span.start};
  for (const ProfiledCollective& each : calls) {
    if (each.is_all_reduce() && !each.size) {
      refuse_profile(profile,
                     "its all-reduces have no sizes; they need record_shapes, and a PyTorch that "
                     "was built with Kineto, which Debian 12's was not");
    }
    if (has_large ? !is_large(each) : !each.is_all_reduce() || each.size == ByteSize{}) {
      ++left_out[each.name + (each.is_all_reduce() ? " of under 4 KiB" : "")];
      waits.push_back(each.runs);
      continue;
    }
    step.bytes.push_back(each.size.value_or(ByteSize{}).bytes);
    last_wait = {std::max(last_wait.start, each.runs.start),
                 std::max(last_wait.end, each.runs.end)};
    step.ready.push_back(last_wait.start);
  }
  waits.push_back(last_wait);
  std::ranges::sort(waits, {}, &ProfileSpan::start);
  // A GPU that lags behind the processor begins and ends the step later.
  const ProfileTime lag = std::max(last_wait.end - span.end, ProfileTime{});
  const ProfileTime waited_before = time_waiting(profile, waits, span.start + lag);
  const auto computed_by = [&](ProfileTime time) {
    const ProfileTime waited = time_waiting(profile, waits, time) - waited_before;
    return std::max(time - (span.start + lag) - waited, ProfileTime{});
  };
  for (ProfileTime& ready : step.ready) ready = computed_by(ready);
  step.compute = computed_by(span.end + lag);
  step.waiting = span.end - span.start - step.compute;
  return step;
}

std::vector<ProfiledStep> steps_in(const Profile& profile,
                                   std::map<std::string, std::uint64_t>& left_out) {
  if (std::ranges::none_of(profile.collectives, &ProfiledCollective::is_all_reduce))
    refuse_profile(profile, "it has no all-reduce");
  std::vector<ProfiledStep> steps;
  steps.reserve(profile.steps.size());
  for (const ProfileSpan& span : profile.steps) steps.push_back(step_in(profile, span, left_out));
  // The profiler opens another step before it stops.
  if (!steps.empty() && steps.back().bytes.empty()) steps.pop_back();
  if (steps.empty()) refuse_profile(profile, "it has no step with an all-reduce");
  return steps;
}

std::string sizes_of(const ProfiledStep& step) {
  constexpr std::size_t max_shown = 6;
  if (step.bytes.empty()) return "nothing";
  return fmt::format(
      "{}{} bytes",
      fmt::join(std::span{step.bytes}.first(std::min(step.bytes.size(), max_shown)), ", "),
      step.bytes.size() > max_shown ? fmt::format(", ... ({} in all)", step.bytes.size()) : "");
}

// To the microsecond.
double mean_ms(ProfileTime sum, std::size_t count) {
  return std::round(sum.count() / static_cast<double>(count)) / 1e3;
}

}  // namespace

ImportedWorkload ImportedWorkload::of(std::span<const std::string> paths) {
  ImportedWorkload workload;
  ProfiledStep sum;
  std::size_t count = 0;
  std::set<std::uint64_t> ranks;
  for (const std::string& path : paths) {
    const Profile profile = Profile::read(path);
    const std::vector<ProfiledStep> steps = steps_in(profile, workload.left_out);
    if (profile.rank && !ranks.insert(*profile.rank).second)
      throw InputError{fmt::format("{} is a second profile of rank {}; give one of each",
                                   profile.name, *profile.rank)};
    if (workload.profiles++ == 0) {
      sum.bytes = steps.front().bytes;
      sum.ready.resize(sum.bytes.size());
      workload.steps = steps.size();
    }
    workload.steps = std::min(workload.steps, steps.size());
    workload.ranks = std::max({workload.ranks, workload.profiles, profile.world_size.value_or(0)});
    for (const ProfiledStep& step : steps) {
      if (step.bytes != sum.bytes) {
        refuse_profile(profile,
                       fmt::format("the steps disagree: one all-reduces {}, and another {}",
                                   sizes_of(sum), sizes_of(step)));
      }
      std::ranges::transform(sum.ready, step.ready, sum.ready.begin(), std::plus{});
      sum.compute += step.compute;
      sum.waiting += step.waiting;
      ++count;
    }
    if (sum.bytes.size() > max_buckets || !(sum.compute <= count * std::chrono::hours{1}) ||
        std::reduce(sum.bytes.begin(), sum.bytes.end()) > max_tensor.bytes) {
      throw InputError{fmt::format(
          "{}: a step has at most {} all-reduces, of {} together, and an hour of compute",
          profile.name, max_buckets, to_string(max_tensor))};
    }
  }
  for (std::size_t i = 0; i < sum.bytes.size(); ++i)
    workload.buckets.push_back({sum.bytes[i], mean_ms(sum.ready[i], count)});
  workload.compute_ms = mean_ms(sum.compute, count);
  workload.waiting_ms = mean_ms(sum.waiting, count);
  workload.update_ms =
      std::round(1e3 * (workload.compute_ms - workload.buckets.back().ready_ms)) / 1e3;
  return workload;
}

std::string ImportedWorkload::to_toml() const {
  std::string text = fmt::format(
      "# The mean of {} steps, in the profiles of {} of {} ranks.\n"
      "version = {}\ncompute = \"{:.3f}ms\"\nupdate = \"{:.3f}ms\"\nbuckets = [\n",
      steps, profiles, ranks, workload_version, compute_ms, update_ms);
  // Triode's values take four bytes each.
  for (const auto& [bytes, ready_ms] : buckets)
    text +=
        fmt::format("  {{ size = {}, ready = \"{:.3f}ms\" }},\n", (bytes + 3) / 4 * 4, ready_ms);
  return text + "]\n";
}

}  // namespace triode

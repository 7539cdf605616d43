#include "triode/experiments/workload/training_record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "triode/experiments/workload/generated_gradients.hpp"
#include "triode/platform/formats/report.hpp"

namespace triode {
namespace {

constexpr std::uint64_t fnv_prime = 0x100'0000'01B3;

constexpr Field<std::uint64_t> saved_steps{0};
constexpr Field<std::uint64_t> saved_values{8};
constexpr Field<std::uint64_t> saved_digest{16};
constexpr std::size_t saved_size = 24;

}  // namespace

void TrainingRecord::add_result(StepRecord& step, const Reduction& reduction,
                                std::size_t tensor_length, Rank rank) {
  values += tensor_length;
  // Blocks in a row mostly have the same contributors, and there may be hundreds of those.
  for (std::span rest{reduction.blocks}; !rest.empty();) {
    const RankSet& ranks = rest.front().contributors;
    const auto differs = [&](const BlockOutcome& block) { return block.contributors != ranks; };
    const auto blocks =
        static_cast<std::size_t>(std::ranges::find_if(rest, differs) - rest.begin());
    const std::size_t in_them = std::min(tensor_length, blocks * reduction.block_size);
    tensor_length -= in_them;
    const RankSet kept = reduction.micro_batches != 0 ? RankSet::first(values_kept.size()) : ranks;
    kept.for_each([&](Rank each) { values_kept.at(each.value()) += in_them; });
    if (kept.size() < values_kept.size()) degraded_blocks += blocks;
    for (const std::uint64_t word : ranks.words()) digest = (digest ^ word) * fnv_prime;
    digest = (digest ^ blocks) * fnv_prime;
    step.is_in_last_block = ranks.contains(rank);
    step.is_left_out = step.is_left_out || !kept.contains(rank);
    rest = rest.subspan(blocks);
  }
}

template <class Value>
void TrainingRecord::check_sums(std::span<const Value> sums, const Reduction& reduction,
                                std::uint32_t call) {
  const std::size_t tickets = reduction.micro_batches;
  const auto wrong = tickets != 0 ? first_wrong_sum_of_tickets(sums, tickets, call)
                                  : first_wrong_sum(sums, reduction, call);
  if (!wrong || first_error) return;
  first_error = fmt::format(
      "in step {}, value {} is {}, which is not the sum over {}", steps.size(), *wrong,
      sums[*wrong],
      tickets != 0 ? "all micro-batches"
                   : to_string(reduction.blocks[*wrong / reduction.block_size].contributors));
}

template void TrainingRecord::check_sums(std::span<const float>, const Reduction&, std::uint32_t);
template void TrainingRecord::check_sums(std::span<const std::int32_t>, const Reduction&,
                                         std::uint32_t);

std::vector<std::uint8_t> TrainingRecord::saved_state() const {
  std::vector<std::uint8_t> state(saved_size);
  saved_steps.set(state, steps.size());
  saved_values.set(state, values);
  saved_digest.set(state, digest);
  return state;
}

void TrainingRecord::load_state(Bytes state, Duration now) {
  if (state.size() != saved_size)
    throw WorkerError{WorkerError::Cause::refused, "the job's other ranks run another program"};
  steps.resize(saved_steps.get(state), {.end = now, .sat_out = true, .was_down = true});
  values = saved_values.get(state);
  std::ranges::fill(values_kept, values);
  digest = saved_digest.get(state);
}

double TrainingRecord::contribution() const {
  if (values == 0) return 1;
  const auto kept = std::accumulate(values_kept.begin(), values_kept.end(), std::uint64_t{0});
  return static_cast<double>(kept) / static_cast<double>(values * values_kept.size());
}

std::vector<double> TrainingRecord::step_milliseconds() const {
  std::vector<double> times;
  for (const StepRecord& step : steps) {
    if (!step.was_down) times.push_back(reported_milliseconds(step.time));
  }
  return times;
}

std::size_t TrainingRecord::steps_sat_out() const {
  return static_cast<std::size_t>(std::ranges::count_if(steps, &StepRecord::sat_out));
}

}  // namespace triode

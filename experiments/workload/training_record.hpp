// What one worker saw of a run, live or simulated.
#pragma once

#include "triode/aggregation/worker/reduction.hpp"
#include "triode/emu_core/net/headers.hpp"
#include "triode/emu_core/time/units.hpp"
#include "triode/platform/formats/json_fields.hpp"

namespace triode {

// Under `share`: another rank's micro-batch, which this one computed.
struct TakenWork {
  Rank owner;
  Duration start{}, end{};
  TRIODE_JSON_FIELDS(owner, start, end)
};

// `end` and `pause_end` count from the start of the first step.
struct StepRecord {
  Duration time{};  // generating and checking values take no part in it
  Duration end{};
  Duration compute_end{};
  Duration pause{};  // none in a step that it sat out
  Duration pause_end{};
  bool sat_out = false;
  bool is_left_out = false;  // of some block
  bool is_in_last_block = false;
  // These three are for `share`.
  bool was_revoked = false;
  bool was_down = false;  // it had crashed, or lost its place
  std::vector<TakenWork> took;
  TRIODE_JSON_FIELDS(time, end, compute_end, pause, pause_end, sat_out, is_left_out,
                     is_in_last_block, was_revoked, was_down, took)
};

struct TrainingRecord {
  TrainingRecord() = default;
  explicit TrainingRecord(std::size_t workers) : values_kept(workers) {}

  // Adds one all-reduce of a step, which joins `steps` after its last. `rank` is this worker's.
  void add_result(StepRecord& step, const Reduction& reduction, std::size_t tensor_length,
                  Rank rank);
  // Notes the first sum that is wrong, of the gradients that were generated for that call.
  template <class Value>
  void check_sums(std::span<const Value> sums, const Reduction& reduction, std::uint32_t call);

  // What a restarted rank needs of another's record, as its training state.
  [[nodiscard]] std::vector<std::uint8_t> saved_state() const;
  void load_state(Bytes state, Duration now);

  // The share of the rank's values that reached a result.
  [[nodiscard]] double contribution_of(std::size_t rank) const {
    return values == 0 ? 1
                       : static_cast<double>(values_kept.at(rank)) / static_cast<double>(values);
  }
  [[nodiscard]] double contribution() const;
  [[nodiscard]] std::size_t steps_sat_out() const;
  [[nodiscard]] std::vector<double> step_milliseconds() const;

  std::vector<StepRecord> steps;
  std::uint64_t degraded_blocks = 0;
  std::uint64_t values = 0;                // in all its tensors
  std::vector<std::uint64_t> values_kept;  // by rank
  // A hash of every block's contributors. Ranks with right sums and equal digests got equal
  // results.
  std::uint64_t digest = 0;
  std::optional<std::string> first_error;
  TRIODE_JSON_FIELDS(steps, degraded_blocks, values, values_kept, digest, first_error)
};

}  // namespace triode

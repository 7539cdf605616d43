// Tracks which workers straggle, for reports. Nothing here affects when a block closes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>

#include "triode/aggregation/roles/root.hpp"
#include "triode/platform/formats/settings.hpp"
#include "triode/straggler/spread.hpp"

namespace triode {

enum class Condition : std::uint8_t { healthy, temporary, permanent };

inline constexpr auto condition_words =
    std::to_array<Keyword<Condition>>({{"healthy", Condition::healthy},
                                       {"temporary", Condition::temporary},
                                       {"permanent", Condition::permanent}});
constexpr const auto& words_of(Condition /*condition*/) { return condition_words; }

struct WorkerHealth {
  Condition condition = Condition::healthy;
  std::uint64_t missed_blocks = 0;
  std::uint64_t missed_values = 0;
  // Blocks that it reached more than a time-out after half of the workers had.
  std::uint64_t late_blocks = 0;
  // All-reduce calls in which it missed a block, or was late for one.
  std::uint64_t straggled_calls = 0;
  // Calls in which it missed every block.
  std::uint64_t sat_out_calls = 0;
};

// How long the root took to go on without a worker that had been in the call before: from when a
// block held a quorum, until it closed without that worker.
struct DetectionTimes {
  std::uint64_t count = 0;
  Duration total{};
  Duration shortest = Duration::max();
  Duration longest{};
};

// A slow timer thread reviews the workers. One that has missed a block, been late for one or is
// holding one up is a temporary straggler. After many such reviews in a row it is a permanent one.
// Reviews of an idle job change nothing.
class StragglerClassifier : Pinned {
 public:
  static constexpr std::size_t reviews_until_permanent = 20;

  explicit StragglerClassifier(RootAggregator& root);

  // Starts the reviews, as timers of the given section.
  void start(Chip& timers, Duration timeout, std::size_t quorum);

  void on_contribution(Thread& thread, std::size_t slot, const Slot& block, const RankSet& ranks);
  void on_waiting(Thread& thread, Rank rank, const Slot& block);
  void on_close(Thread& thread, std::size_t slot, const Slot& block);

  // Under `share` no rank misses a block, so the ledger says who straggled in a generation.
  void on_straggling(Thread& thread, const RankSet& ranks, RunNumber run, std::uint32_t generation);
  void on_shared_close(Thread& thread) { thread.add(closed_since_review_, 0, 1); }

  // Returns the current time for both if the block's first contribution is not recorded yet.
  std::pair<Time, Time> first_and_last_arrival(Thread& thread, std::size_t slot,
                                               const Slot& block) const;

  [[nodiscard]] WorkerHealth of(Rank rank) const;
  [[nodiscard]] DetectionTimes detections() const { return detections_.inspect(0); }
  // Covers only the blocks that every worker reached.
  [[nodiscard]] const SpreadHistogram& spread() const { return spread_; }

 private:
  struct Arrivals {
    RunNumber run;
    std::uint64_t seq = 0;
    Time first;
    Time last;
    std::optional<Time> half;  // when half of the workers had come
    std::optional<Time> quorum;

    [[nodiscard]] bool are_of(const Slot& block) const {
      return run == block.run && seq == block.block.seq;
    }
  };

  struct WorkerRecord {
    WorkerHealth health;
    RunNumber last_run;
    std::uint32_t last_generation = 0;
    std::uint32_t bad_reviews = 0;
    bool straggled_since_review = false;

    // Returns whether the worker had kept up until now.
    bool note_straggling(const Slot& block);
  };

  // Records that a worker is waiting for block `seq`. A partial holds a worker's blocks until a
  // slower worker below it sends too, except the one block that the worker nudges. So the lateness
  // of the window's other blocks is not this worker's fault.
  struct WaitingNotice {
    RunNumber run;
    std::uint32_t generation = 0;
    std::uint64_t seq = 0;
    Time given;
  };

  // Counts the calls that a worker missed entirely. It tracks the last few calls at once, because
  // their blocks may close in any order.
  struct Absences {
    struct Call {
      std::uint32_t generation = 0;
      std::uint32_t blocks_missed = 0;
      std::uint32_t blocks = 0;  // zero until the last one has closed
    };

    RunNumber run;
    std::array<Call, 4> calls;
    std::uint64_t whole_calls = 0;

    void note(const Slot& block);
  };

  bool was_held_back(Thread& thread, Rank rank, const Slot& block, Time opened) const;
  void note_detection(Thread& thread, std::size_t slot);
  void review(Thread& thread);
  RankSet holding_up_blocks(Thread& thread);

  RootAggregator& root_;
  Duration timeout_{};
  std::size_t quorum_ = 0;
  SharedArray<Arrivals> arrivals_;
  SharedArray<WorkerRecord> records_;
  SharedArray<std::uint64_t> closed_since_review_;
  SpreadHistogram spread_;
  SharedArray<DetectionTimes> detections_;
  SharedArray<WaitingNotice> waiting_notices_;
  SharedArray<Absences> absences_;
};

}  // namespace triode

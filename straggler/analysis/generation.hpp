// Collects the observed messages of one all-reduce call, and works out how late each rank was.
#pragma once

#include <map>
#include <vector>

#include "triode/straggler/analysis/observed_message.hpp"
#include "triode/straggler/analysis/records.hpp"

namespace triode {

// Who is in a run, as far as is known.
struct RunParticipants {
  RankSet everyone;
  RankSet senders;  // those whose contributions are seen
};

class ObservedGeneration {
 public:
  explicit ObservedGeneration(Time start) : start_{start}, last_seen_{start} {}

  // These two return false for a block that it has forgotten.
  bool add_contribution(Time time, const ObservedMessage& observed);
  bool add_result(Time time, const ObservedMessage& observed, const RunParticipants& roster);

  // A worker still awaits the block.
  void add_request(Time time, const Message& request);

  // Folds the lowest block into the totals and frees it, to bound memory.
  void forget_a_block(const RunParticipants& roster);
  [[nodiscard]] std::size_t blocks_held() const { return blocks_.size(); }

  [[nodiscard]] Time last_seen() const { return last_seen_; }
  // Whether it has ended with every result, and no rank missing from any.
  [[nodiscard]] bool is_complete() const;
  // The number of degraded results whose missing ranks cannot be identified.
  [[nodiscard]] std::uint64_t unexplained_blocks() const { return unexplained_; }

  // The blocks that have no result, and the ranks that were not seen in them.
  [[nodiscard]] std::pair<std::uint64_t, RankSet> unfinished(const RunParticipants& roster) const;

  // Fills in everything but the record's job, root, run, generation and episodes.
  GenerationRecord conclude(const RunParticipants& roster, Duration threshold);

 private:
  struct Arrival {
    Rank rank;
    Time time;
  };

  struct Block {
    RankSet seen;
    std::vector<Arrival> arrivals;  // kept until the block's result
    std::optional<Time> half_in;    // when half of the senders had arrived; set with the result
    Time last_sent;                 // counts resends and requests too
    bool has_result = false;
  };

  struct Tally {
    std::optional<Time> first_sent;
    std::optional<Duration> lateness;
    std::uint64_t blocks_sent = 0;
    std::uint64_t resends = 0;
    std::uint64_t marks = 0;
    std::uint64_t degraded_blocks_joined = 0;
    ObservedHop hop;
  };

  Block* block_for(Time time, const Message& message);
  Tally& tally_of(Rank rank);
  void add_sender(Time time, const ObservedMessage& observed, Block& block, Rank rank);
  void note_lateness(Rank rank, Duration lateness);
  void settle(Block& block, const RunParticipants& roster);
  void note_degraded(const Block& block, const ObservedMessage& result,
                     const RunParticipants& roster);

  Time start_;
  Time end_ = start_;
  Time last_seen_;
  std::optional<Time> last_result_;
  std::map<std::uint32_t, Block> blocks_;
  std::uint64_t first_remembered_ = 0;
  std::optional<std::uint32_t> final_block_;
  std::vector<Tally> tallies_;  // by rank
  std::uint64_t results_ = 0;
  std::uint64_t degraded_ = 0;
  std::uint64_t unexplained_ = 0;
  std::optional<Duration> longest_wait_;
};

}  // namespace triode

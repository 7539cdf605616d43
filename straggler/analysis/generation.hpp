#pragma once

#include <map>
#include <vector>

#include "triode/straggler/analysis/records.hpp"
#include "triode/straggler/analysis/sighting.hpp"

namespace triode {

// Who is in a run, as far as is known.
struct Roster {
  RankSet everyone;
  RankSet senders;  // those whose contributions are seen
};

// The frames of one generation, block by block.
class Generation {
 public:
  explicit Generation(Time start) : start_{start}, last_seen_{start} {}

  // These two return false for a block that it has forgotten.
  bool add_contribution(Time time, const Sighting& sighting);
  bool add_result(Time time, const Sighting& sighting, const Roster& roster);

  // Sums up its lowest block, to save memory.
  void forget_a_block(const Roster& roster);
  [[nodiscard]] std::size_t blocks_held() const { return blocks_.size(); }

  [[nodiscard]] Time last_seen() const { return last_seen_; }
  // Whether it has ended with every result, and no rank missing from any.
  [[nodiscard]] bool is_complete() const;
  // Results that lack a rank, where it cannot be told which.
  [[nodiscard]] std::uint64_t unexplained_blocks() const { return unexplained_; }

  // The blocks that have no result, and the ranks that were not seen in them.
  [[nodiscard]] std::pair<std::uint64_t, RankSet> unfinished(const Roster& roster) const;

  // Fills in all but the names of the generation, and the episodes.
  GenerationRecord conclude(const Roster& roster, Duration threshold);

 private:
  struct Arrival {
    Rank rank;
    Time time;
  };

  struct Block {
    RankSet seen;
    std::vector<Arrival> arrivals;  // until its result
    std::optional<Time> half_in;    // from then on
    Time last_sent;                 // resends too
    bool has_result = false;
  };

  struct Tally {
    std::optional<Time> first_sent;
    std::optional<Duration> lateness;
    std::uint64_t blocks_sent = 0;
    std::uint64_t resends = 0;
    std::uint64_t degraded_blocks_joined = 0;
  };

  Block* block_for(Time time, const Message& message);
  Tally& tally_of(Rank rank);
  void add_sender(Time time, const Sighting& sighting, Block& block, Rank rank);
  void note_lateness(Rank rank, Duration lateness);
  void settle(Block& block, const Roster& roster);
  void note_degraded(const Block& block, const Sighting& result, const Roster& roster);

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

// Keeps a root from overwriting a result that a live worker still lacks.
//
// A worker that sends a block must have every result from a window before it. One that is left out
// sends nothing, so it reports its progress instead. A new result that would overwrite one which it
// has not reported is held back, until it does or until the root gives up on it.
#pragma once

#include "triode/aggregation/roles/membership.hpp"

namespace triode {

class HistoryGuard : Pinned {
 public:
  HistoryGuard(Chip& chip, const JobSettings& job, const JobLayout& layout,
               const MessageSender& sender, RunMembership& membership);

  struct Closing {
    const Run& run;
    const Slot& block;
    std::uint64_t delivered_below;  // every worker is known to have these results
    Duration timeout;
  };
  // Whether the block's result may take its place in the history. Asks those who hold it up.
  bool has_room(Thread& thread, const Closing& closing);

  struct Span {
    std::uint64_t first;
    std::uint64_t end;
  };
  // Returns the results that the worker had not reported before.
  Span on_progress(Thread& thread, const Message& progress, const Run& run);

 private:
  struct Follower {
    // Notes that the worker lags, and returns whether a query is due.
    bool note_lag(Time now, Duration patience);
    [[nodiscard]] bool is_given_up(Time now, Duration patience) const;

    RunNumber run;
    std::uint32_t unanswered = 0;
    std::uint64_t has_all_below = 0;
    Time first_unanswered;
    Time last_query;
    std::optional<Time> stuck_since;
  };

  void note_contributors(Thread& thread, const Slot& block, const Run& run);

  const JobSettings& job_;
  const JobLayout& layout_;
  const MessageSender& sender_;
  RunMembership& membership_;
  SharedArray<Follower> followers_;
};

}  // namespace triode

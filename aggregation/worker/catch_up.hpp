// Decides how long a straggler waits between steps, so that it gets back in step with the others.
#pragma once

#include <algorithm>
#include <deque>

#include "triode/aggregation/worker/calls.hpp"

namespace triode {

// A straggler that just carried on would start every step late, and miss them all. So it sits out
// the step in progress, and starts the next with the others. The wait is bounded, because a stalled
// step may need this worker for its quorum.
class StragglerCatchUp {
 public:
  StragglerCatchUp(Rank rank, Duration timeout, Time joined)
      : rank_{rank}, timeout_{timeout}, last_result_{joined}, last_step_end_{joined} {}

  void on_finished(const AllReduceCall& call);
  void on_step_boundary(Time now, Time deadline, bool next_step_has_begun);
  // While results keep coming, the step in progress is worth waiting for.
  void on_result(Time now) { wait_until_ = std::max(wait_until_, now + (3 * timeout_)); }

  // After a step boundary: until when to wait for the step in progress to finish.
  [[nodiscard]] Time wait_until() const { return std::min(wait_until_, deadline_); }
  // Whether the last call came more than a time-out after its results.
  [[nodiscard]] bool is_late() const { return timeout_ != Duration{} && lateness_ > timeout_; }
  [[nodiscard]] bool was_left_out() const { return was_left_out_; }

 private:
  [[nodiscard]] Duration normal_step() const;

  Rank rank_;
  Duration timeout_;
  Duration lateness_{};
  bool was_left_out_ = false;
  Time last_result_;
  Time last_step_end_;
  Time wait_until_;
  Time deadline_;
  std::deque<Duration> recent_steps_;
};

}  // namespace triode

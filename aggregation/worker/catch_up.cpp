#include "triode/aggregation/worker/catch_up.hpp"

#include <utility>
#include <vector>

namespace triode {
namespace {

constexpr std::size_t steps_remembered = 7;

}  // namespace

void StragglerCatchUp::on_finished(const AllReduceCall& call) {
  last_result_ = std::max(last_result_, call.last_result);
  lateness_ = call.submitted - call.last_result;
  was_left_out_ = !call.reduction.blocks.back().contributors.contains(rank_);
}

// Steps are timed by the arrival of their results, which shows the other workers' speed even when
// this one is slow.
void StragglerCatchUp::on_step_boundary(Time now, Time deadline, bool next_step_has_begun) {
  deadline_ = deadline;
  if (last_result_ > last_step_end_) {
    recent_steps_.push_back(last_result_ - std::exchange(last_step_end_, last_result_));
    if (recent_steps_.size() > steps_remembered) recent_steps_.pop_front();
  }
  wait_until_ = is_late() || next_step_has_begun ? now + normal_step() + (3 * timeout_) : now;
}

Duration StragglerCatchUp::normal_step() const {
  if (recent_steps_.empty()) return {};
  std::vector<Duration> steps{recent_steps_.begin(), recent_steps_.end()};
  std::ranges::sort(steps);
  return steps[steps.size() / 2];
}

}  // namespace triode

#include "triode/aggregation/roles/liveness_check.hpp"

namespace triode {
namespace {

constexpr Duration between_challenges = std::chrono::milliseconds{15};

}  // namespace

LivenessCheck::Finding LivenessCheck::advance(Thread& thread, Epoch offer,
                                              Duration time_to_answer) {
  const Time now = thread.now();
  return thread.update(record_, 0, [&](Record& record) {
    if (record.offer != offer) record = {.offer = offer, .opened = now, .next_challenge = now};
    const bool is_final = now - record.opened > time_to_answer;
    const bool is_due = !is_final && now >= record.next_challenge;
    if (is_due) record.next_challenge = now + between_challenges;
    return Finding{.answered = record.answered,
                   .has_state = record.has_state,
                   .is_final = is_final,
                   .challenge_is_due = is_due};
  });
}

void LivenessCheck::on_answer(Thread& thread, const Message& alive) {
  thread.update(record_, 0, [&](Record& record) {
    record.answered.insert(alive.source);
    record.has_state |= !alive.ranks.contains(alive.source);
  });
}

}  // namespace triode

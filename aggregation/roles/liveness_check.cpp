#include "triode/aggregation/roles/liveness_check.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

// Every restart waits this long. It allows for a busy host, and for most challenges to be lost.
constexpr Duration time_to_answer = 250ms;
constexpr Duration between_challenges = 15ms;

}  // namespace

LivenessCheck::Finding LivenessCheck::advance(Thread& thread, Epoch offer, std::size_t needed) {
  const Time now = thread.now();
  return thread.update(record_, 0, [&](Record& record) {
    if (record.offer != offer) record = {.offer = offer, .opened = now, .next_challenge = now};
    if (record.answered.size() >= needed) return Finding::alive;
    if (now - record.opened > time_to_answer) return Finding::dead;
    if (now < record.next_challenge) return Finding::too_early;
    record.next_challenge = now + between_challenges;
    return Finding::challenge_again;
  });
}

void LivenessCheck::on_answer(Thread& thread, Rank rank) {
  thread.update(record_, 0, [&](Record& record) { record.answered.insert(rank); });
}

}  // namespace triode

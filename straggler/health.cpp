#include "triode/straggler/health.hpp"

#include <algorithm>
#include <utility>

namespace triode {

using namespace std::chrono_literals;

Health::Health(Root& root)
    : root_{root},
      arrivals_{root.chip().array<Arrivals>("arrivals", root.layout().slots)},
      dossiers_{root.chip().array<Dossier>("dossiers", root.job().workers)},
      closed_since_review_{root.chip().array<std::uint64_t>("closed_since_review", 1)},
      spread_{root.chip()},
      detections_{root.chip().array<Detections>("detections", 1)} {}

void Health::start(Chip& timers, Duration timeout, std::size_t quorum) {
  timeout_ = timeout;
  quorum_ = quorum;
  timers.every(std::max<Duration>(10 * timeout, 100ms), [this](Thread& thread) { review(thread); });
}

void Health::on_contribution(Thread& thread, std::size_t slot, const Slot& block,
                             const RankSet& ranks) {
  const Time now = thread.now();
  const bool is_late = thread.update(arrivals_, slot, [&](Arrivals& arrivals) {
    if (!arrivals.are_of(block))
      arrivals = {.run = block.run, .seq = block.block.seq, .first = now};
    arrivals.last = std::max(arrivals.last, now);
    if (!arrivals.half && 2 * block.contributors.size() >= root_.job().workers) arrivals.half = now;
    if (!arrivals.quorum && block.contributors.size() >= quorum_) arrivals.quorum = now;
    return now - arrivals.half.value_or(now) > timeout_;
  });
  if (!is_late || block.is_barrier()) return;
  ranks.for_each([&](Rank rank) {
    thread.update(dossiers_, rank.value(), [&](Dossier& dossier) {
      ++dossier.health.late_blocks;
      dossier.note_straggling(block);
    });
  });
}

void Health::on_close(Thread& thread, std::size_t slot, const Slot& block) {
  if (block.is_barrier()) return;
  thread.add(closed_since_review_, 0, 1);
  const RankSet missing = root_.everyone() - block.contributors;
  if (missing.empty()) {
    const Arrivals arrivals = thread.read(arrivals_, slot);
    spread_.record(thread, arrivals.last - arrivals.first);
  }
  bool is_news = false;
  missing.for_each([&](Rank rank) {
    thread.update(dossiers_, rank.value(), [&](Dossier& dossier) {
      ++dossier.health.missed_blocks;
      dossier.health.missed_values += block.value_count;
      is_news = dossier.note_straggling(block) || is_news;
    });
  });
  if (is_news) note_detection(thread, slot);
}

void Health::note_detection(Thread& thread, std::size_t slot) {
  const Arrivals arrivals = thread.read(arrivals_, slot);
  const Duration taken = thread.now() - arrivals.quorum.value_or(arrivals.last);
  thread.update(detections_, 0, [&](Detections& detections) {
    ++detections.count;
    detections.total += taken;
    detections.shortest = std::min(detections.shortest, taken);
    detections.longest = std::max(detections.longest, taken);
  });
}

std::pair<Time, Time> Health::first_and_last_arrival(Thread& thread, std::size_t slot,
                                                     const Slot& block) const {
  const Arrivals arrivals = thread.read(arrivals_, slot);
  if (!arrivals.are_of(block)) return {thread.now(), thread.now()};
  return {arrivals.first, arrivals.last};
}

// Calls can overlap, so only a later generation than any so far is a new one.
bool Health::Dossier::note_straggling(const Slot& block) {
  straggled_since_review = true;
  const std::uint32_t generation = block.block.generation;
  const auto calls_later = static_cast<std::int32_t>(generation - last_generation);
  const bool is_same_run = std::exchange(last_run, block.run) == block.run;
  if (is_same_run && calls_later <= 0) return false;
  last_generation = generation;
  ++health.straggled_calls;
  return !is_same_run || calls_later > 1;
}

void Health::review(Thread& thread) {
  const RankSet holding_up = holding_up_blocks(thread);
  const auto closed = thread.update(closed_since_review_, 0,
                                    [](std::uint64_t& count) { return std::exchange(count, 0); });
  if (closed == 0 && holding_up.empty()) return;

  root_.everyone().for_each([&](Rank rank) {
    thread.update(dossiers_, rank.value(), [&](Dossier& dossier) {
      const bool straggled =
          std::exchange(dossier.straggled_since_review, false) || holding_up.contains(rank);
      dossier.bad_reviews = straggled ? dossier.bad_reviews + 1 : 0;
    });
  });
}

RankSet Health::holding_up_blocks(Thread& thread) {
  RankSet ranks;
  thread.scan(root_.slots(), [&](std::size_t slot) {
    const auto block = root_.open_block(thread, slot);
    if (!block) return;
    const Arrivals arrivals = thread.read(arrivals_, slot);
    if (arrivals.are_of(*block) && arrivals.half && thread.now() - *arrivals.half > timeout_) {
      ranks = ranks | (root_.everyone() - block->contributors);
    }
  });
  return ranks;
}

WorkerHealth Health::of(Rank rank) const {
  const Dossier dossier = dossiers_.inspect(rank.value());
  WorkerHealth health = dossier.health;
  if (dossier.bad_reviews >= reviews_until_permanent) {
    health.condition = Condition::permanent;
  } else if (dossier.bad_reviews > 0 || dossier.straggled_since_review) {
    health.condition = Condition::temporary;
  }
  return health;
}

}  // namespace triode

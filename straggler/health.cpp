#include "triode/straggler/health.hpp"

#include <algorithm>

namespace triode {

using namespace std::chrono_literals;

StragglerClassifier::StragglerClassifier(RootAggregator& root)
    : root_{root},
      arrivals_{root.chip().array<Arrivals>("arrivals", root.layout().slots)},
      records_{root.chip().array<WorkerRecord>("dossiers", root.job().workers)},
      closed_since_review_{root.chip().array<std::uint64_t>("closed_since_review", 1)},
      spread_{root.chip()},
      detections_{root.chip().array<DetectionTimes>("detections", 1)},
      waiting_notices_{root.chip().array<WaitingNotice>("alibis", root.job().workers)},
      absences_{root.chip().array<Absences>("absences", root.job().workers)} {}

void StragglerClassifier::start(Chip& timers, Duration timeout, std::size_t quorum) {
  timeout_ = timeout;
  quorum_ = quorum;
  timers.every(std::max<Duration>(10 * timeout, 100ms), [this](Thread& thread) { review(thread); });
}

void StragglerClassifier::on_contribution(Thread& thread, std::size_t slot, const Slot& block,
                                          const RankSet& ranks) {
  const Time now = thread.now();
  // A `plain` block that starts afresh keeps its run and seq, so only its contributors show it.
  const bool is_afresh = root_.job().format == Format::plain && block.contributors == ranks;
  Time opened;
  const bool is_late = thread.update(arrivals_, slot, [&](Arrivals& arrivals) {
    if (is_afresh || !arrivals.are_of(block))
      arrivals = {.run = block.run, .seq = block.block.seq, .first = now};
    arrivals.last = std::max(arrivals.last, now);
    if (!arrivals.half && 2 * block.contributors.size() >= root_.job().workers) arrivals.half = now;
    if (!arrivals.quorum && block.contributors.size() >= quorum_) arrivals.quorum = now;
    opened = arrivals.first;
    return now - arrivals.half.value_or(now) > timeout_;
  });
  if (!is_late || block.is_barrier()) return;
  ranks.for_each([&](Rank rank) {
    if (was_held_back(thread, rank, block, opened)) return;
    thread.update(records_, rank.value(), [&](WorkerRecord& record) {
      ++record.health.late_blocks;
      record.note_straggling(block);
    });
  });
}

void StragglerClassifier::on_waiting(Thread& thread, Rank rank, const Slot& block) {
  thread.write(waiting_notices_, rank.value(),
               {.run = block.run,
                .generation = block.block.generation,
                .seq = block.block.seq,
                .given = thread.now()});
}

// Whether a partial, and not the worker, delayed this block. A block of a later call is excused
// only if it had opened before the notice, since the worker may pause between calls.
bool StragglerClassifier::was_held_back(Thread& thread, Rank rank, const Slot& block,
                                        Time opened) const {
  if (!root_.job().parents.contains(rank)) return false;
  const WaitingNotice notice = thread.read(waiting_notices_, rank.value());
  return notice.run == block.run && block.block.seq > notice.seq &&
         block.block.seq < notice.seq + root_.layout().window &&
         (block.block.generation == notice.generation || opened <= notice.given);
}

void StragglerClassifier::Absences::note(const Slot& block) {
  if (std::exchange(run, block.run) != block.run) calls = {};
  const std::uint32_t generation = block.block.generation;
  Call& call = calls.at(generation % calls.size());
  if (call.generation != generation) call = {.generation = generation};
  if (block.final) call.blocks = block.block.index + 1;
  if (++call.blocks_missed == call.blocks) ++whole_calls;
}

void StragglerClassifier::on_close(Thread& thread, std::size_t slot, const Slot& block) {
  if (block.is_barrier()) return;
  thread.add(closed_since_review_, 0, 1);
  const RankSet missing = root_.everyone() - block.contributors;
  if (missing.empty()) {
    const Arrivals arrivals = thread.read(arrivals_, slot);
    spread_.record(thread, arrivals.last - arrivals.first);
  }
  bool is_news = false;
  missing.for_each([&](Rank rank) {
    thread.update(absences_, rank.value(), [&](Absences& absences) { absences.note(block); });
    thread.update(records_, rank.value(), [&](WorkerRecord& record) {
      ++record.health.missed_blocks;
      record.health.missed_values += block.value_count;
      is_news = record.note_straggling(block) || is_news;
    });
  });
  if (is_news) note_detection(thread, slot);
}

void StragglerClassifier::on_straggling(Thread& thread, const RankSet& ranks, RunNumber run,
                                        std::uint32_t generation) {
  const Slot call{.block = {.generation = generation}, .run = run};
  ranks.for_each([&](Rank rank) {
    thread.update(records_, rank.value(),
                  [&](WorkerRecord& record) { record.note_straggling(call); });
  });
}

void StragglerClassifier::note_detection(Thread& thread, std::size_t slot) {
  const Arrivals arrivals = thread.read(arrivals_, slot);
  const Duration taken = thread.now() - arrivals.quorum.value_or(arrivals.last);
  thread.update(detections_, 0, [&](DetectionTimes& detections) {
    ++detections.count;
    detections.total += taken;
    detections.shortest = std::min(detections.shortest, taken);
    detections.longest = std::max(detections.longest, taken);
  });
}

std::pair<Time, Time> StragglerClassifier::first_and_last_arrival(Thread& thread, std::size_t slot,
                                                                  const Slot& block) const {
  const Arrivals arrivals = thread.read(arrivals_, slot);
  if (!arrivals.are_of(block)) return {thread.now(), thread.now()};
  return {arrivals.first, arrivals.last};
}

// Calls can overlap, so only a later generation than any so far is a new one.
bool StragglerClassifier::WorkerRecord::note_straggling(const Slot& block) {
  straggled_since_review = true;
  const std::uint32_t generation = block.block.generation;
  const auto calls_later = static_cast<std::int32_t>(generation - last_generation);
  const bool is_same_run = std::exchange(last_run, block.run) == block.run;
  if (is_same_run && calls_later <= 0) return false;
  last_generation = generation;
  ++health.straggled_calls;
  return !is_same_run || calls_later > 1;
}

void StragglerClassifier::review(Thread& thread) {
  const RankSet holding_up = holding_up_blocks(thread);
  const auto closed = thread.update(closed_since_review_, 0,
                                    [](std::uint64_t& count) { return std::exchange(count, 0); });
  if (closed == 0 && holding_up.empty()) return;

  root_.everyone().for_each([&](Rank rank) {
    thread.update(records_, rank.value(), [&](WorkerRecord& record) {
      const bool straggled =
          std::exchange(record.straggled_since_review, false) || holding_up.contains(rank);
      record.bad_reviews = straggled ? record.bad_reviews + 1 : 0;
    });
  });
}

RankSet StragglerClassifier::holding_up_blocks(Thread& thread) {
  RankSet ranks;
  thread.scan(root_.slots(), [&](std::size_t slot) {
    const auto block = root_.open_block(thread, slot);
    if (!block) return;
    const Arrivals arrivals = thread.read(arrivals_, slot);
    if (arrivals.are_of(*block) && arrivals.half && thread.now() - *arrivals.half > timeout_) {
      (root_.everyone() - block->contributors - ranks).for_each([&](Rank rank) {
        if (!was_held_back(thread, rank, *block, arrivals.first)) ranks.insert(rank);
      });
    }
  });
  return ranks;
}

WorkerHealth StragglerClassifier::of(Rank rank) const {
  const WorkerRecord record = records_.inspect(rank.value());
  WorkerHealth health = record.health;
  health.sat_out_calls = absences_.inspect(rank.value()).whole_calls;
  if (record.bad_reviews >= reviews_until_permanent) {
    health.condition = Condition::permanent;
  } else if (record.bad_reviews > 0 || record.straggled_since_review) {
    health.condition = Condition::temporary;
  }
  return health;
}

}  // namespace triode

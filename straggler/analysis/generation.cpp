#include "triode/straggler/analysis/generation.hpp"

#include <algorithm>

namespace triode {

namespace {

using Completeness = ObservedMessage::Completeness;

// Congestion control slows all ranks to the pace of one that is behind a slow link, so that rank
// may hardly be late. It stands out by its marks and resends: so many, and so many times as many as
// the best-placed rank's.
constexpr std::uint64_t min_troubles = 8;
constexpr std::uint64_t min_contrast = 4;

void find_causes(std::vector<RankRecord>& ranks, Duration threshold) {
  std::vector<Time> starts;
  std::uint64_t fewest = UINT64_MAX;
  for (const RankRecord& row : ranks) {
    if (!row.first_sent) continue;
    starts.push_back(*row.first_sent);
    fewest = std::min(fewest, row.marks + row.resends);
  }
  if (starts.empty()) return;
  std::ranges::sort(starts);
  const Time half_started = starts[(starts.size() - 1) / 2];
  for (RankRecord& row : ranks) {
    // One that was left out and sent nothing had not started when the call ended.
    if (row.first_sent ? *row.first_sent - half_started > threshold
                       : row.status == Punctuality::missed) {
      row.cause = DelayCause::late_start;
    } else if (row.first_sent && (row.straggled() || row.marks + row.resends >=
                                                         (min_contrast * fewest) + min_troubles)) {
      row.cause = DelayCause::slow_packets;
    }
  }
}

}  // namespace

ObservedGeneration::Block* ObservedGeneration::block_for(Time time, const Message& message) {
  last_seen_ = time;
  if (message.block.index < first_remembered_) return nullptr;
  if (message.final) final_block_ = message.block.index;
  return &blocks_[message.block.index];
}

ObservedGeneration::Tally& ObservedGeneration::tally_of(Rank rank) {
  if (rank.value() >= tallies_.size()) tallies_.resize(rank.value() + 1);
  return tallies_[rank.value()];
}

void ObservedGeneration::note_lateness(Rank rank, Duration lateness) {
  std::optional<Duration>& worst = tally_of(rank).lateness;
  worst = std::max(worst.value_or(Duration{}), lateness);
}

bool ObservedGeneration::add_contribution(Time time, const ObservedMessage& observed) {
  const Message& message = observed.message;
  Block* block = block_for(time, message);
  if (block == nullptr) return false;

  block->last_sent = time;
  observed.senders().for_each([&](Rank rank) { add_sender(time, observed, *block, rank); });
  return true;
}

void ObservedGeneration::add_sender(Time time, const ObservedMessage& observed, Block& block,
                                    Rank rank) {
  // A capture of several interfaces holds copies, which only the trailer's flag tells from resends.
  const bool is_repeat = block.seen.contains(rank);
  const bool is_resend = observed.completeness == Completeness::whole
                             ? observed.message.resent
                             : is_repeat && observed.completeness != Completeness::inferred;
  Tally& tally = tally_of(rank);
  if (is_resend) ++tally.resends;
  if (is_repeat) return;
  ++tally.blocks_sent;
  if (observed.is_marked) ++tally.marks;
  if (!tally.first_sent) tally.hop = {observed.source, observed.destination};
  if (!tally.first_sent) tally.first_sent = time;
  end_ = time;
  block.seen.insert(rank);
  if (block.half_in) {
    note_lateness(rank, time - *block.half_in);
  } else if (!block.has_result) {
    block.arrivals.push_back({.rank = rank, .time = time});
  }
}

void ObservedGeneration::add_request(Time time, const Message& request) {
  const auto block = blocks_.find(request.block.index);
  if (block == blocks_.end() || block->second.has_result) return;
  last_seen_ = block->second.last_sent = time;
}

bool ObservedGeneration::add_result(Time time, const ObservedMessage& observed,
                                    const RunParticipants& roster) {
  Block* block = block_for(time, observed.message);
  if (block == nullptr) return false;
  if (std::exchange(block->has_result, true)) return true;

  ++results_;
  end_ = time;
  last_result_ = time;
  if (!block->arrivals.empty()) {
    longest_wait_ = std::max(longest_wait_.value_or(Duration{}), time - block->arrivals[0].time);
  }
  if (observed.message.degraded) note_degraded(*block, observed, roster);
  settle(*block, roster);
  return true;
}

// Without the trailer's bitmap, the first src_cnt senders are taken to be the contributors, if that
// many were seen.
void ObservedGeneration::note_degraded(const Block& block, const ObservedMessage& result,
                                       const RunParticipants& roster) {
  ++degraded_;
  RankSet contributors;
  if (result.completeness == Completeness::whole) {
    contributors = result.message.ranks;
  } else if (block.arrivals.size() >= result.sum_count) {
    for (std::size_t i = 0; i < result.sum_count; ++i) contributors.insert(block.arrivals[i].rank);
  }
  if (contributors.empty()) {
    ++unexplained_;
    return;
  }
  (contributors & roster.everyone).for_each([&](Rank rank) {
    ++tally_of(rank).degraded_blocks_joined;
  });
}

// As for a worker's health, lateness counts from when half of the workers had come, so that one
// early worker does not make all the rest late.
void ObservedGeneration::settle(Block& block, const RunParticipants& roster) {
  if (block.arrivals.empty()) return;
  const std::size_t half =
      std::clamp<std::size_t>((roster.senders.size() + 1) / 2, 1, block.arrivals.size());
  const Time half_in = block.arrivals[half - 1].time;
  for (const auto& [rank, time] : block.arrivals) note_lateness(rank, time - half_in);
  block.half_in = half_in;
  block.arrivals = std::vector<Arrival>{};
}

void ObservedGeneration::forget_a_block(const RunParticipants& roster) {
  auto lowest = blocks_.extract(blocks_.begin());
  settle(lowest.mapped(), roster);
  first_remembered_ = std::uint64_t{lowest.key()} + 1;
}

bool ObservedGeneration::is_complete() const {
  return final_block_ && results_ == std::uint64_t{*final_block_} + 1 && degraded_ == 0;
}

std::pair<std::uint64_t, RankSet> ObservedGeneration::unfinished(
    const RunParticipants& roster) const {
  std::pair<std::uint64_t, RankSet> found;
  for (const auto& [index, block] : blocks_) {
    if (!block.has_result) found = {found.first + 1, found.second | (roster.everyone - block.seen)};
  }
  return found;
}

GenerationRecord ObservedGeneration::conclude(const RunParticipants& roster, Duration threshold) {
  for (auto& [index, block] : blocks_) {
    settle(block, roster);
    // While others still ask about a block, whoever it lacks is at least that late.
    const Duration waited = block.last_sent - block.half_in.value_or(block.last_sent);
    if (block.has_result || waited <= threshold) continue;
    (roster.senders - block.seen).for_each([&](Rank rank) { note_lateness(rank, waited); });
  }
  GenerationRecord record{.start = start_,
                          .end = end_,
                          .last_result = last_result_,
                          .blocks = results_,
                          .degraded_blocks = degraded_,
                          .longest_wait = longest_wait_};
  roster.everyone.for_each([&](Rank rank) {
    const Tally& tally = tally_of(rank);
    RankRecord row{.rank = rank,
                   .first_sent = tally.first_sent,
                   .blocks_sent = tally.blocks_sent,
                   .resends = tally.resends,
                   .marks = tally.marks,
                   .hop = tally.hop};
    if (roster.senders.size() > 1) row.lateness = tally.lateness;
    const std::uint64_t missed = degraded_ - unexplained_ - tally.degraded_blocks_joined;
    if (missed > 0 || (results_ > 0 && unexplained_ == 0)) row.blocks_missed = missed;

    if (missed > 0) {
      row.status = Punctuality::missed;
    } else if (row.lateness) {
      row.status = *row.lateness > threshold ? Punctuality::late : Punctuality::on_time;
    }
    record.ranks.push_back(row);
  });
  find_causes(record.ranks, threshold);
  return record;
}

}  // namespace triode

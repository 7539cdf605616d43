#include "triode/aggregation/roles/history_guard.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

// A worker is given up if it answers none of so many queries, over a period of patience. One that
// answers but gets no further, as when its path loses large packets, has twenty such periods.
constexpr std::uint32_t min_queries = 8;
constexpr int periods_when_stuck = 20;
constexpr Duration query_interval = 2ms;

Duration patience_for(Duration timeout) { return std::max<Duration>(10 * timeout, 100ms); }

}  // namespace

HistoryGuard::HistoryGuard(Chip& chip, const JobSettings& job, const JobLayout& layout,
                           const MessageSender& sender, RunMembership& membership)
    : job_{job},
      layout_{layout},
      sender_{sender},
      membership_{membership},
      followers_{chip.array<Follower>("followers", job.workers)} {}

bool HistoryGuard::Follower::is_given_up(Time now, Duration patience) const {
  return (unanswered >= min_queries && now - first_unanswered >= patience) ||
         now - stuck_since.value_or(now) >= periods_when_stuck * patience;
}

bool HistoryGuard::Follower::note_lag(Time now, Duration patience) {
  if (is_given_up(now, patience) || now - last_query < query_interval) return false;
  if (unanswered++ == 0) first_unanswered = now;
  last_query = now;
  return true;
}

// Queries begin well before the history is full, so that a dead worker is mostly given up by then.
bool HistoryGuard::has_room(Thread& thread, const Closing& closing) {
  const auto& [run, block, delivered_below, timeout] = closing;
  const std::uint64_t seq = block.block.seq;
  const auto is_behind = [seq](std::uint64_t has_all_below, std::size_t distance) {
    return seq >= distance && has_all_below <= seq - distance;
  };
  const std::size_t worrying = std::min(layout_.history, 2 * layout_.window);
  if (!is_behind(delivered_below, worrying)) return true;

  if (seq >= layout_.window && seq % std::max<std::size_t>(layout_.window / 4, 1) == 0)
    note_contributors(thread, block, run);

  const Time now = thread.now();
  const Duration patience = patience_for(timeout);
  const Follower fresh{.run = run.number};
  const std::uint64_t delivered = delivered_below;
  RankSet to_ask;
  bool is_free = true;
  (RankSet::first(job_.workers) - block.contributors).for_each([&](Rank rank) {
    thread.update(followers_, rank.value(), [&](Follower& follower) {
      if (follower.run != fresh.run) follower = fresh;
      if (follower.has_all_below < delivered)
        follower = {.run = fresh.run, .has_all_below = delivered};
      if (is_behind(follower.has_all_below, worrying) && follower.note_lag(now, patience))
        to_ask.insert(rank);
      if (!is_behind(follower.has_all_below, layout_.history)) return;
      follower.stuck_since = follower.stuck_since.value_or(now);
      is_free = is_free && follower.is_given_up(now, patience);
    });
  });
  if (!to_ask.empty()) {
    const Message query{
        .kind = MessageKind::query, .job = job_.id, .epoch = run.epoch, .block = block.block};
    membership_.send_to(thread, to_ask, sender_.pack(query));
  }
  return is_free;
}

// While one worker is absent no block is complete, so only this shows that the others keep up.
void HistoryGuard::note_contributors(Thread& thread, const Slot& block, const Run& run) {
  const Follower current{.run = run.number, .has_all_below = block.block.seq + 1 - layout_.window};
  block.contributors.for_each([&](Rank rank) {
    thread.update(followers_, rank.value(), [&](Follower& follower) {
      if (follower.run != current.run || follower.has_all_below < current.has_all_below)
        follower = current;
    });
  });
}

HistoryGuard::Span HistoryGuard::on_progress(Thread& thread, const Message& progress,
                                             const Run& run) {
  // A worker with no room for more results asks not to be waited for.
  const std::uint64_t reported = progress.final ? UINT64_MAX : progress.block.seq;
  return thread.update(followers_, progress.source.value(), [&](Follower& follower) {
    if (follower.run != run.number) follower = {.run = run.number};
    const std::uint64_t before = std::exchange(follower.has_all_below, reported);
    follower.unanswered = 0;
    if (reported != before) follower.stuck_since.reset();
    return Span{std::min(before, progress.block.seq), progress.block.seq};
  });
}

}  // namespace triode

#include "triode/straggler/work_sharing.hpp"

#include <tuple>

namespace triode {
namespace {

constexpr Duration tick_period = std::chrono::milliseconds{1};
// A thread answers no further draw once it has spent this many XTXNs. The dearest draw takes 8 for
// each rank, so the total stays within min_xtxn_budget. The timer thread answers what is left.
constexpr std::size_t xtxns_for_answers = 1800;
constexpr std::size_t xtxns_for_an_answer = 24;

}  // namespace

WorkSharing::WorkSharing(RootAggregator& root, StragglerClassifier& health)
    : root_{root},
      health_{health},
      draws_{root.chip().array<DrawRecord>("draws", root.job().workers)},
      queue_{root.chip().array<Queue>("unanswered_draws", 1)},
      seal_{root.chip().array<Seal>("seal", 1)},
      closed_{root.chip().array<ClosedBlocks>("closed_blocks", 1)} {
  root.chip().sweep(queue_, {.period = tick_period, .threads = 1},
                    [this](Thread& thread, std::size_t /*slot*/) { on_tick(thread); });
}

Verdict WorkSharing::on_draw(PacketThread& thread, const ReceivedMessage& packet, RunNumber run) {
  const auto draw = Draw::decode(packet.values.bytes());
  if (!draw || (draw->blocks == 0 && draw->purpose != Draw::Purpose::rejoin))
    return drop("malformed");
  const Rank rank = packet.message.source;
  const DrawRecord record{
      .block = packet.message.block, .draw = *draw, .heard = thread.now(), .run = run};
  const auto age = [](const DrawRecord& each) {
    return std::tuple{each.run, each.draw.incarnation, each.draw.number};
  };
  const DrawRecord earlier = thread.update(draws_, rank.value(), [&](DrawRecord& latest) {
    return age(record) > age(latest) ? std::exchange(latest, record) : latest;
  });
  if (earlier.run == run && earlier.draw.incarnation > draw->incarnation) {
    root_.sender().refuse(thread, packet, {.reason = Refusal::Reason::rank_taken_over});
    return drop("rank_taken_over");
  }
  if (age(record) <= age(earlier)) return drop("duplicate");

  const bool was_open = thread.update(queue_, 0, [&](Queue& queue) {
    queue.unanswered.insert(rank);
    queue.is_watched = true;
    return std::exchange(queue.is_ledger_open, true);
  });
  if (!was_open) answer_all(thread, xtxns_for_answers);
  return consume();
}

void WorkSharing::answer_all(Thread& thread, std::size_t budget) {
  for (std::size_t spent = 0;;) {
    const auto next = thread.update(queue_, 0, [&](Queue& queue) {
      std::optional<Rank> lowest;
      if (spent < budget)
        queue.unanswered.for_each([&](Rank rank) { lowest = lowest.value_or(rank); });
      if (lowest) queue.unanswered = queue.unanswered - RankSet{*lowest};
      queue.is_ledger_open = lowest.has_value();
      return lowest;
    });
    if (!next) return;
    TicketLedger::Session session{ledger_, thread, patience_};
    answer(thread, session, *next);
    session.close();
    spent += xtxns_for_an_answer + (3 * session.walks() * root_.job().workers);
  }
}

void WorkSharing::answer(Thread& thread, TicketLedger::Session& session, Rank rank) {
  const DrawRecord record = thread.read(draws_, rank.value());
  const Run& run = session.run();
  if (record.run != run.number) return;
  const BlockId& current = session.round().block;
  const bool is_of_round = record.draw.purpose != Draw::Purpose::rejoin &&
                           record.block.seq == current.seq && session.round().end_seq != 0;
  const Message question{.job = root_.job().id, .epoch = run.epoch, .block = record.block};
  if (is_of_round && record.block.tensor_length != current.tensor_length) {
    const Refusal refusal{.reason = Refusal::Reason::length_mismatch,
                          .expected = current.tensor_length,
                          .got = record.block.tensor_length};
    root_.send_to(thread, rank, root_.sender().pack_refusal(thread, question, refusal));
    return;
  }
  const auto [assignment, block, revoked] = session.answer(
      rank, record,
      [&](std::uint32_t generation) { return closed_blocks(thread, run.number, generation); });
  carry_out_effects(thread, session);
  Message message = question;
  message.kind = MessageKind::assignment;
  message.block = block;
  message.ranks = assignment.kind == Assignment::Kind::seal ? latest_seal(thread).ranks : revoked;
  root_.send_to(thread, rank, root_.sender().pack(thread, message, assignment));
}

// A seal is published before anyone hears of it, so that it admits their contributions.
void WorkSharing::carry_out_effects(Thread& thread, TicketLedger::Session& session) {
  const auto [seal, stragglers, wakes_others] = session.take_effects();
  if (seal) thread.write(seal_, 0, *seal);
  health_.on_straggling(thread, stragglers, session.run().number, session.round().block.generation);
  if (!wakes_others) return;
  const RankSet idle = session.idle_ranks();
  thread.update(queue_, 0, [&](Queue& queue) { queue.unanswered = queue.unanswered | idle; });
}

// Each visit of a scan has a budget of its own.
void WorkSharing::on_tick(Thread& thread) {
  const auto open_ledger = [&] {
    return !thread.update(queue_, 0,
                          [](Queue& queue) { return std::exchange(queue.is_ledger_open, true); });
  };
  if (!open_ledger()) return;
  TicketLedger::Session session{ledger_, thread, patience_};
  const TicketLedger::Round& round = session.round();
  // Cleared first, so that a draw which comes during this check is not forgotten.
  thread.update(queue_, 0, [](Queue& queue) { queue.is_watched = false; });
  const bool is_in_progress =
      closed_blocks(thread, round.run, round.block.generation) < round.end_seq - round.block.seq;
  if (is_in_progress && !session.idle_ranks().empty()) {
    thread.update(queue_, 0, [](Queue& queue) { queue.is_watched = true; });
    const Time last_result = thread.read(closed_, 0).latest;
    thread.scan(draws_,
                [&](std::size_t rank) { session.revoke_if_silent(Rank{rank}, last_result); });
    carry_out_effects(thread, session);
  }
  session.close();
  answer_all(thread, 0);
  thread.scan(draws_, [&](std::size_t /*turn*/) {
    if (!thread.read(queue_, 0).unanswered.empty() && open_ledger())
      answer_all(thread, xtxns_for_answers);
  });
}

void WorkSharing::on_close(Thread& thread, const Slot& block) {
  thread.update(closed_, 0, [&](ClosedBlocks& closed) {
    if (closed.run != block.run || closed.generation != block.block.generation)
      closed = {.run = block.run, .generation = block.block.generation};
    ++closed.count;
    closed.latest = thread.now();
  });
}

std::uint64_t WorkSharing::closed_blocks(Thread& thread, RunNumber run,
                                         std::uint32_t generation) const {
  const ClosedBlocks closed = thread.read(closed_, 0);
  return closed.run == run && closed.generation == generation ? closed.count : 0;
}

}  // namespace triode

#include "triode/aggregation/roles/root.hpp"

#include <fmt/format.h>

namespace triode {
namespace {

constexpr DropReason bad_length{"bad_length"};
constexpr DropReason wrong_epoch{"wrong_epoch"};
// A slot is busy for the few XTXNs that it takes to finish a block.
constexpr std::size_t max_claims = 1000;
// These keep a packet's thread within its budget. Timers and workers see to the rest.
constexpr std::size_t max_gap_reported = 32;
constexpr std::size_t max_loss_notices = 512;
constexpr std::size_t xtxns_for_releases = 3000;
constexpr Duration release_period = std::chrono::milliseconds{1};

}  // namespace

RootAggregator::RootAggregator(Chip& chip, const SwitchAddress& address, const Bridge& bridge,
                               const JobSettings& job)
    : job_{job},
      layout_{JobLayout::of(job, chip.smallest_mtu())},
      chip_{chip.section(fmt::format("job{}", job.id.value()))},
      span_name_{fmt::format("job {} block", job.id.value())},
      everyone_{RankSet::first(job.workers)},
      sender_{address, bridge, job.udp_port, job.format},
      membership_{chip_, job_, layout_, sender_},
      slots_{chip_.array<Slot>("slots", layout_.slots)},
      sums_{chip_.sum_table("sums", job.values, {.rows = layout_.slots, .width = layout_.block})},
      history_{chip_.payload_table<Slot>("history", layout_.history)},
      totals_{chip_.array<Totals>("counters", 1)},
      mishaps_{chip_.array<MishapCounters>("mishaps", 1)},
      held_{chip_.array<Held>("held", layout_.slots)} {
  chip_.sweep(held_, {.period = release_period, .threads = 1},
              [this](Thread& thread, std::size_t slot) { release(thread, slot); });
  if (job.format == Format::plain) fingerprints_.emplace(job_, layout_);
}

void RootAggregator::close() {
  hooks_->on_removal();
  chip_.close();
}

Verdict RootAggregator::on_message(PacketThread& thread, ReceivedMessage& packet) {
  const Message& message = packet.message;
  if (!everyone_.contains(message.source) || !(message.ranks - everyone_).empty()) {
    if (message.kind == MessageKind::join) {
      sender_.refuse(thread, packet,
                     {.reason = Refusal::Reason::unknown_rank, .expected = job_.workers});
    }
    return drop("unknown_rank");
  }
  if (message.kind == MessageKind::join) {
    if (message.epoch != Epoch{}) handover_.on_informed(thread, message.source);
    const auto mtu = chip_.mtu(thread.port());
    return membership_.join(thread, packet, mtu ? max_block(*mtu) : max_full_block, *hooks_);
  }
  if (message.kind == MessageKind::probe) return on_probe(thread, packet);
  if ((message.value_count > layout_.block && message.kind != MessageKind::draw) ||
      (job_.format == Format::plain && message.value_count == 0)) {
    return drop(bad_length);
  }

  const Run run = membership_.run_for(thread, packet, *hooks_);
  if (!membership_.admits(thread, packet, run)) return drop(wrong_epoch);
  if (message.resent &&
      (message.kind == MessageKind::enlist || message.kind == MessageKind::request)) {
    note_waiting(thread, message, run);
  }
  if (message.kind == MessageKind::contribution || message.kind == MessageKind::request) {
    return on_block(thread, packet, run);
  }
  return on_control(thread, packet, run);
}

Verdict RootAggregator::on_control(PacketThread& thread, ReceivedMessage& packet, const Run& run) {
  const Message& message = packet.message;
  if (message.kind == MessageKind::resume) return handover_.on_resume(thread, packet, run, *hooks_);
  if (message.kind == MessageKind::draw) {
    handover_.remind(thread, packet, run);
    return hooks_->on_draw(thread, packet, run.number);
  }
  if (message.kind == MessageKind::subscribe) membership_.subscribe(thread, packet);
  if (message.kind == MessageKind::alive) membership_.on_sign_of_life(thread, message);
  if (message.kind == MessageKind::progress) on_progress(thread, message, run);
  if (message.kind == MessageKind::present) hooks_->on_presence(thread, RankSet{message.source});
  return consume();
}

void RootAggregator::note_waiting(Thread& thread, const Message& nudge, const Run& run) {
  if (!job_.parents.contains(nudge.source)) return;
  const Slot block = thread.read(slots_, nudge.block.seq % layout_.slots);
  if (block.run == run.number && block.block.seq == nudge.block.seq &&
      block.state == Slot::State::open && block.contributors.contains(nudge.source)) {
    hooks_->on_waiting(thread, nudge.source, block);
  }
}

Verdict RootAggregator::on_probe(PacketThread& thread, const ReceivedMessage& probe) const {
  if (probe.message.final) {
    const Message echo{.kind = MessageKind::echo, .job = job_.id, .block = probe.message.block};
    sender_.send(thread, probe.origin, sender_.pack(echo, probe.values));
  }
  return consume();
}

Verdict RootAggregator::on_block(PacketThread& thread, ReceivedMessage& packet, const Run& run) {
  const Message& message = packet.message;
  const auto [first_seq, end_seq, uninformed] = handover_.stretch_of(thread, run);
  handover_.remind(thread, packet, run);
  const bool is_too_far = run.is_halted && message.block.seq >= end_seq;
  if (is_too_far || !(message.ranks & uninformed).empty()) return drop("halted");
  if (message.block.seq < first_seq) {
    if (message.relays == 0) answer_gone(thread, packet, message.block);
    return drop("gone");
  }
  if (message.kind == MessageKind::request) return on_request(thread, packet, run);
  return job_.shares_work() ? on_shared_contribution(thread, packet, run, first_seq)
                            : on_contribution(thread, packet, run, first_seq, everyone_);
}

// A block that closes under any seal holds each ticket once. So the seal may change at any moment
// after this has read it.
Verdict RootAggregator::on_shared_contribution(PacketThread& thread, ReceivedMessage& packet,
                                               const Run& run, std::uint64_t first_seq) {
  Message& message = packet.message;
  if (message.block.attempt == 0) {
    sender_.refuse(thread, packet, {.reason = Refusal::Reason::job_shares_work});
    return drop("not_sealed");
  }
  const Seal seal = hooks_->latest_seal(thread);
  if (seal.run != run.number || seal.generation != message.block.generation ||
      seal.attempt != message.block.attempt || !(message.ranks - seal.ranks).empty()) {
    return drop("not_sealed");
  }
  message.calls_for_state = seal.calls_for_state;
  return on_contribution(thread, packet, run, first_seq, seal.ranks);
}

Verdict RootAggregator::on_contribution(PacketThread& thread, const ReceivedMessage& packet,
                                        const Run& run, std::uint64_t first_seq,
                                        const RankSet& awaited) {
  const Message& message = packet.message;
  if (!message.ranks.contains(message.source)) return drop("malformed");
  if (run.block != 0 && values_in(message.block, run.block) != message.value_count)
    return drop(bad_length);
  hooks_->on_presence(thread, message.ranks);

  const std::size_t slot = position_of(message.block) % layout_.slots;
  // Only workers that joined are known to send every block, from the first. A capture may lack
  // the rest of a block for good.
  const Slot::ReuseRule reuse{
      .lap = run.block != 0 ? layout_.slots : 0,
      .first_seq = first_seq,
      .evicts_open_block = job_.adopts_epochs && job_.format == Format::full};
  for (std::size_t attempt = 0; attempt < max_claims; ++attempt) {
    Slot::Claim claim{};
    const Slot block = thread.update(slots_, slot, [&](Slot& shared) {
      claim = shared.claim(run.number, message, reuse);
      return shared;
    });
    const bool meets_old_sum = claim == Slot::Claim::duplicate || claim == Slot::Claim::past ||
                               claim == Slot::Claim::mismatch;
    if (meets_old_sum && is_from_rerun(thread, packet, run, block)) {
      if (block.state != Slot::State::closed && block.block.seq != message.block.seq)
        return drop("beyond_window");
      vacate(thread, slot, block);
      continue;
    }
    switch (claim) {
      case Slot::Claim::granted:
        add(thread, slot, block, packet, awaited);
        return consume();
      case Slot::Claim::duplicate:
        if (message.resent) answer_pending(thread, packet, block.contributors);
        return drop("duplicate");
      case Slot::Claim::past:
        // The result is on its way down already, and a worker that misses it asks for itself.
        return message.relays > 0 ? drop("too_late") : repeat_result(thread, packet, run, block);
      case Slot::Claim::mismatch:
        return refuse_mismatch(thread, message, run, block);
      case Slot::Claim::too_late:
        return drop("too_late");
      case Slot::Claim::beyond_window:
        return drop("beyond_window");
      case Slot::Claim::old_run:
        return drop(wrong_epoch);
      case Slot::Claim::evicted:
        finish(thread, slot, block);
        break;
      case Slot::Claim::busy:
        break;
    }
  }
  return drop("slot_busy");
}

// Whether a `plain` sender is in the block's sum with different values, which means that its script
// has been run again.
bool RootAggregator::is_from_rerun(Thread& thread, const ReceivedMessage& packet, const Run& run,
                                   const Slot& seen) {
  if (!fingerprints_) return false;
  const Message& message = packet.message;
  const bool is_in_slot = seen.block.seq == message.block.seq;
  const Slot summed =
      is_in_slot ? seen : thread.read(history_, position_of(message.block) % layout_.history).label;
  // A thread that is still adding may not have stored its fingerprint yet.
  return summed.run == run.number && summed.block.seq == message.block.seq &&
         summed.contributors.contains(message.source) && seen.writers == 0 &&
         fingerprints_->differs(packet);
}

// Frees the slot for any block, unless it has changed since it was seen.
void RootAggregator::vacate(Thread& thread, std::size_t slot, const Slot& seen) {
  const auto abandoned = thread.update(slots_, slot, [&](Slot& block) -> std::optional<Slot> {
    if (block.block.seq != seen.block.seq || block.contributors != seen.contributors ||
        block.state != seen.state || block.state == Slot::State::sealed) {
      return std::nullopt;
    }
    block.run = {};
    return block.state == Slot::State::open && block.seal() ? std::optional{block} : std::nullopt;
  });
  if (abandoned) finish(thread, slot, *abandoned);
}

void RootAggregator::add(PacketThread& thread, std::size_t slot, const Slot& claimed,
                         const ReceivedMessage& packet, const RankSet& awaited) {
  if (claimed.contributors == packet.message.ranks) thread.begin_span(span_name_, slot);
  thread.add_vector(sums_, slot, packet.values);
  if (fingerprints_) fingerprints_->note(packet);
  const bool closes = hooks_->on_contribution(thread, slot, claimed, packet.message.ranks) ||
                      claimed.contributors == awaited;
  const auto to_finish = thread.update(slots_, slot, [&](Slot& shared) {
    return shared.release(closes) ? std::optional{shared} : std::nullopt;
  });
  if (to_finish) finish(thread, slot, *to_finish);
}

// Makes a sealed block's result. It is stored in the history before the slot closes, and sent only
// after that, so whatever a worker sends next finds the result or a free slot ready.
void RootAggregator::finish(Thread& thread, std::size_t slot, Slot block) {
  const auto close_slot = [&] {
    thread.update(slots_, slot, [](Slot& shared) { shared.state = Slot::State::closed; });
    thread.end_span(span_name_, slot,
                    {{"generation", block.block.generation},
                     {"block", block.block.index},
                     {"contributors", block.contributors.size()},
                     {"aged", block.aged ? 1U : 0U}});
  };
  const auto run = membership_.running(thread, block.run);
  if (!run) {
    thread.clear_vector(sums_, slot);
    close_slot();
    thread.update(mishaps_, 0, [](MishapCounters& mishaps) { ++mishaps.discarded_blocks; });
    return;
  }
  if (block.is_void()) {
    thread.clear_vector(sums_, slot);
    thread.update(slots_, slot, [](Slot& shared) { shared.state = Slot::State::open; });
    return;
  }
  if (!has_room_in_history(thread, block, *run)) {
    thread.write(held_, slot, {.is_held = true});
    return;
  }

  SumTable::Total total = thread.take_vector(sums_, slot, block.value_count);
  block.overflow = block.overflow || total.saturated;
  thread.store(history_, position_of(block.block) % layout_.history,
               {.label = block, .payload = total.values});
  if (block.contributors == everyone_) free_delivered_result(thread, block.block.seq, *run);
  hooks_->on_close(thread, slot, block);
  close_slot();

  membership_.send_result(thread, *run,
                          sender_.pack(result_of(block, *run), std::move(total.values)));
  account_for(thread, block, *run);
}

// Only workers that joined keep to a window, and report their progress.
bool RootAggregator::has_room_in_history(Thread& thread, const Slot& block, const Run& run) {
  if (block.contributors == everyone_ || run.block == 0) return true;
  const Totals totals = thread.read(totals_, 0);
  const std::uint64_t complete = totals.run == run.number ? totals.end_of_complete : 0;
  const std::uint64_t delivered = std::max(complete - std::min(complete, layout_.window),
                                           handover_.stretch_of(thread, run).first_seq);
  return guard_.has_room(thread, {run, block, delivered, hooks_->timeout()});
}

// Tries again to finish the slot's block, and returns whether there was one that was held.
bool RootAggregator::release(Thread& thread, std::size_t slot) {
  if (!thread.update(held_, slot, [](Held& held) { return std::exchange(held.is_held, false); }))
    return false;
  finish(thread, slot, thread.read(slots_, slot));
  return true;
}

// A result takes the place of one from the same slot.
void RootAggregator::on_progress(Thread& thread, const Message& progress, const Run& run) {
  const auto [first, end] = guard_.on_progress(thread, progress, run);
  const std::size_t per_result = 32 + (8 * job_.workers);
  std::size_t spent = per_result;
  for (std::uint64_t seq = end - std::min<std::uint64_t>(end - first, layout_.slots);
       seq < end && spent < xtxns_for_releases; ++seq) {
    spent += release(thread, seq % layout_.slots) ? per_result : 1;
  }
}

void RootAggregator::account_for(Thread& thread, const Slot& block, const Run& run) {
  const std::uint64_t seq = block.block.seq;
  const bool is_complete = block.contributors == everyone_;
  const std::uint64_t expected = thread.update(totals_, 0, [&](Totals& totals) {
    if (totals.run != run.number) totals = {.counters = totals.counters, .run = run.number};
    if (is_complete) totals.end_of_complete = std::max(totals.end_of_complete, seq + 1);
    if (JobCounters& counters = totals.counters; !block.is_barrier()) {
      ++counters.blocks;
      counters.degraded_blocks += is_degraded(block) ? 1 : 0;
      counters.aged_blocks += block.aged ? 1 : 0;
      counters.overflowed_blocks += block.overflow ? 1 : 0;
      counters.values += block.value_count;
    }
    return std::exchange(totals.end_of_closed, std::max(totals.end_of_closed, seq + 1));
  });
  if (seq > expected && !is_degraded(block) && run.block != 0)
    report_losses(thread, expected, block, run);
}

// Workers send in order, so an earlier block that is still open has lost a packet. Saying whose
// spares that worker a round trip, and the others a request that would cross the result.
void RootAggregator::report_losses(Thread& thread, std::uint64_t first_seq, const Slot& later,
                                   const Run& run) {
  const std::size_t blocks = std::min(max_gap_reported, max_loss_notices / job_.workers);
  for (std::uint64_t seq = first_seq; seq < std::min(later.block.seq, first_seq + blocks); ++seq) {
    const Slot block = thread.read(slots_, seq % layout_.slots);
    if (block.run != run.number || block.block.seq != seq || block.state != Slot::State::open ||
        block.block.attempt != later.block.attempt)
      continue;
    const Message notice{.kind = MessageKind::pending,
                         .job = job_.id,
                         .epoch = run.epoch,
                         .block = block.block,
                         .ranks = block.contributors,
                         .degraded = true};
    membership_.send_to_all(thread, run, sender_.pack(notice));
  }
}

// Frees the result that lies one ring of slots before a block that every worker sent. They must all
// have it, or their windows would not have let them send. So while nobody lags, the history stays
// small, and its memory is reused while still in the CPU's cache.
void RootAggregator::free_delivered_result(Thread& thread, std::uint64_t seq_sent_by_all,
                                           const Run& run) {
  const std::size_t lap = layout_.slots;
  if (run.block == 0 || seq_sent_by_all < lap || layout_.history < 2 * lap) return;
  thread.store(history_, (seq_sent_by_all - lap) % layout_.history, {});
}

std::optional<Slot> RootAggregator::open_block(Thread& thread, std::size_t slot) {
  const Slot block = thread.read(slots_, slot);
  if (block.state != Slot::State::open) return std::nullopt;
  if (membership_.running(thread, block.run)) return block;
  close_if(thread, slot, [&](const Slot& current) { return current.run == block.run; });
  return std::nullopt;
}

std::size_t RootAggregator::open_blocks() const {
  std::size_t count = 0;
  for (std::size_t slot = 0; slot < slots_.capacity(); ++slot) {
    if (slots_.inspect(slot).state != Slot::State::closed) ++count;
  }
  return count;
}

Verdict RootAggregator::on_request(PacketThread& thread, const ReceivedMessage& packet,
                                   const Run& run) {
  const BlockId& wanted = packet.message.block;
  const Slot block = thread.read(slots_, position_of(wanted) % layout_.slots);
  const std::int64_t ahead = distance_beyond(wanted.seq, block.block.seq);
  const bool has_opened = block.run == run.number && ahead <= 0;
  if (has_opened && (ahead < 0 || block.state == Slot::State::closed))
    return repeat_result(thread, packet, run, block);
  const bool is_current =
      has_opened && (block.block.attempt == wanted.attempt || block.state == Slot::State::sealed);
  answer_pending(thread, packet, is_current ? block.contributors : RankSet{});
  return consume();
}

Verdict RootAggregator::repeat_result(Thread& thread, const ReceivedMessage& packet, const Run& run,
                                      const Slot& newer) {
  const Message& message = packet.message;
  auto [block, values] = thread.read(history_, position_of(message.block) % layout_.history);
  if (block.run != run.number || block.block.seq != message.block.seq) {
    if (job_.format == Format::full) answer_gone(thread, packet, newer.block);
    return drop("gone");
  }
  if (message.kind == MessageKind::contribution && !block.matches(message)) {
    return refuse_mismatch(thread, message, run, block);
  }

  Message result = result_of(block, run);
  result.resent = true;
  const MessageSender::EncodedMessage encoded = sender_.pack(result, std::move(values));
  if (job_.format == Format::plain && job_.group) {
    // A listener on another port may have run again, and would take this for its own sum.
    sender_.send_to_group_by(thread, packet.origin, *job_.group, encoded);
  } else {
    sender_.send(thread, packet.origin, encoded);
  }
  thread.update(mishaps_, 0, [](MishapCounters& mishaps) { ++mishaps.results_repeated; });
  return consume();
}

// The root cannot tell whose tensor has the wrong length, so it tells every worker.
Verdict RootAggregator::refuse_mismatch(Thread& thread, const Message& contribution, const Run& run,
                                        const Slot& block) {
  const Refusal refusal{.reason = Refusal::Reason::length_mismatch,
                        .expected = block.block.tensor_length,
                        .got = contribution.block.tensor_length};
  if (refusal.expected != refusal.got) {
    membership_.send_to_all(thread, run, sender_.pack_refusal(thread, contribution, refusal));
  }
  return drop(bad_length);
}

void RootAggregator::answer_pending(Thread& thread, const ReceivedMessage& packet,
                                    const RankSet& contributors) {
  const Message& asked = packet.message;
  const Message pending{.kind = MessageKind::pending,
                        .job = job_.id,
                        .epoch = asked.epoch,
                        .block = asked.block,
                        .ranks = contributors};
  sender_.send(thread, packet.origin, sender_.pack(pending));
}

// The answer names a recent block, so that the worker can skip ahead.
void RootAggregator::answer_gone(Thread& thread, const ReceivedMessage& packet,
                                 const BlockId& newer) {
  const Message& asked = packet.message;
  const Message gone{
      .kind = MessageKind::gone, .job = job_.id, .epoch = asked.epoch, .block = newer};
  sender_.send(thread, packet.origin,
               sender_.pack(thread, gone, ResultGone{.seq = asked.block.seq}));
}

Message RootAggregator::result_of(const Slot& block, const Run& run) const {
  return {.kind = MessageKind::result,
          .job = job_.id,
          .epoch = run.epoch,
          .block = block.block,
          .ranks = block.contributors,
          .aged = block.aged,
          .final = block.final,
          .degraded = is_degraded(block),
          .overflow = block.overflow,
          .responsive = job_.format == Format::full && job_.congestion == CongestionControl::ecn,
          .congested = block.congested,
          .calls_for_state = block.calls_for_state};
}

}  // namespace triode

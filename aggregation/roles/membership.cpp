#include "triode/aggregation/roles/membership.hpp"

#include <algorithm>
#include <random>
#include <utility>

namespace triode {
namespace {

using namespace std::chrono_literals;

// A worker repeats its join many times in this period, so one that is silent for so long has left.
constexpr Duration joiner_expiry = 500ms;
constexpr Duration plain_expiry = 5s;
// Every restart waits this long. It allows for a busy host, and for most challenges to be lost.
constexpr Duration time_for_run_to_answer = 250ms;
// One worker is more easily taken for dead than a whole run.
constexpr Duration time_for_rank_to_answer = 1s;
// A dead worker's delayed join can displace a live one once. Only a second live worker with the
// same rank keeps doing so.
constexpr std::size_t clashes_to_report = 4;

// Mixing in the time keeps a restarted switch from offering an old epoch again. Unlike a random
// source, it also keeps simulations repeatable.
Epoch draw_epoch(Epoch last_offer, std::uint64_t nonce, Time now) {
  const auto ticks = static_cast<std::uint64_t>(now.time_since_epoch().count());
  std::seed_seq mixer{std::uint64_t{last_offer.value()}, nonce, nonce >> 32U, ticks, ticks >> 32U};
  std::array<std::uint32_t, 1> drawn{};
  mixer.generate(drawn.begin(), drawn.end());
  return Epoch{std::max(drawn[0], 1U)};
}

}  // namespace

RunMembership::RunMembership(Chip& chip, const JobSettings& job, const JobLayout& layout,
                             const MessageSender& sender)
    : job_{job},
      layout_{layout},
      sender_{sender},
      everyone_{RankSet::first(job.workers)},
      run_{chip.array<Run>("run", 1)},
      members_{chip.array<Member>("members", job.workers)},
      pending_joins_{chip.array<PendingJoins>("lobby", 1)},
      joiners_{chip.array<Member>("joiners", job.workers)},
      liveness_{chip} {
  if (!job.parents.empty() || !job.feeders.empty()) multicast_.emplace(chip, sender);
}

Verdict RunMembership::join(PacketThread& thread, const ReceivedMessage& join,
                            std::size_t max_block, RootHooks& hooks) {
  const auto body = Join::decode(join.values.bytes());
  if (!body) return drop("malformed");
  max_block = std::min({max_block, body->max_block, layout_.block});
  if (const std::size_t needed = job_.block.value_or(1); max_block < needed) {
    sender_.refuse(
        thread, join,
        {.reason = Refusal::Reason::block_too_large, .expected = needed, .got = max_block});
    return drop("block_too_large");
  }

  // A join takes many XTXNs, so it locks the pending joins. A worker that finds them locked asks
  // again.
  PendingJoins joins = thread.update(pending_joins_, 0, [](PendingJoins& shared) {
    const PendingJoins before = shared;
    shared.locked = true;
    return before;
  });
  if (joins.locked) return drop("lobby_busy");
  join_locked(thread, join, max_block, joins, hooks);
  thread.write(pending_joins_, 0, joins);
  return consume();
}

void RunMembership::join_locked(PacketThread& thread, const ReceivedMessage& join,
                                std::size_t max_block, PendingJoins& joins, RootHooks& hooks) {
  const Rank rank = join.message.source;
  const Member joiner{.origin = join.origin,
                      .nonce = join.message.block.seq,
                      .sent_at = join.message.block.tensor_length,
                      .last_heard = thread.now(),
                      .echoed = join.message.epoch,
                      .max_block = static_cast<std::uint16_t>(max_block)};

  const Member holder = thread.read(members_, rank.value());
  const Run run = thread.read(run_, 0);
  // After a handover this root knows no members. A joiner that echoes the run's epoch must be one,
  // since only members were offered that epoch.
  const bool is_inherited =
      !holder.is_known() && run.exists() && run.stretch > 0 && joiner.echoed == run.epoch;
  if (is_inherited) thread.write(members_, rank.value(), joiner);
  if (is_inherited || (holder.is_known() && holder.nonce == joiner.nonce)) {
    send_terms(thread, join, run, hooks, holder.takeovers);
    return;
  }
  if (run.is_halted) return;
  if (job_.adopts_epochs) thread.write(members_, rank.value(), {.origin = join.origin});

  const Member earlier = thread.update(joiners_, rank.value(),
                                       [&](Member& entry) { return std::exchange(entry, joiner); });
  if (!earlier.is_known() || earlier.nonce != joiner.nonce) {
    joins.offer = draw_epoch(joins.offer, joiner.nonce, thread.arrival());
    if (earlier.is_known() && joiner.echoed != Epoch{}) {
      ++joins.clashes;
      joins.conflict = {
          .rank = rank, .first = earlier.origin.endpoint.ip, .second = join.origin.endpoint.ip};
      joins.clash_seen = thread.now();
    }
  }
  if (thread.now() - joins.clash_seen > joiner_expiry) joins.clashes = 0;

  const JoinProgress progress = join_progress(thread, joins.offer);
  if (progress.all_echoed) {
    if (try_to_start(thread, join, run, joins, progress.block, hooks)) return;
  } else if (job_.shares_work() && run.exists() && joiner.echoed == joins.offer) {
    if (try_to_take_over(thread, join, run, joiner, hooks)) return;
  }
  Offer offer{.terms = terms(rank, progress.block, hooks)};
  if (joins.clashes >= clashes_to_report) offer.conflict = joins.conflict;
  if (holder.is_known()) offer.holder = holder.origin.endpoint.ip;
  send_offer(thread, joiner, joins.offer, progress.missing, offer);
}

RunMembership::JoinProgress RunMembership::join_progress(Thread& thread, Epoch offer) {
  JoinProgress progress{.block = layout_.block};
  for (std::size_t rank = 0; rank < job_.workers; ++rank) {
    const Member joiner = thread.read(joiners_, rank);
    if (!joiner.is_known() || thread.now() - joiner.last_heard > joiner_expiry)
      progress.missing.insert(Rank{rank});
    if (joiner.is_known()) progress.block = std::min<std::size_t>(progress.block, joiner.max_block);
    progress.all_echoed = progress.all_echoed && joiner.echoed == offer;
  }
  return progress;
}

// A run that is too short of workers to make a result is dead, though the rest may linger.
bool RunMembership::try_to_start(PacketThread& thread, const ReceivedMessage& join, const Run& run,
                                 PendingJoins& joins, std::size_t block, RootHooks& hooks) {
  if (run.exists()) {
    const auto finding = check_liveness(thread, run, joins.offer, time_for_run_to_answer);
    if (finding.answered.size() >= hooks.quorum().value_or(job_.workers)) {
      sender_.refuse(thread, join, {.reason = Refusal::Reason::job_in_use});
      return true;
    }
    if (!finding.is_final) return false;
  }
  start_run(thread, joins.offer, block, hooks);
  joins.clashes = 0;
  return true;
}

// If nobody with the training state answers, the run is over. Those that wait for the state are
// told so, and the joiner waits for the other ranks of a new run.
bool RunMembership::try_to_take_over(PacketThread& thread, const ReceivedMessage& join,
                                     const Run& run, Member joiner, const RootHooks& hooks) {
  const Rank rank = join.message.source;
  const auto finding = check_liveness(thread, run, joiner.echoed, time_for_rank_to_answer);
  if (finding.answered.contains(rank)) {
    sender_.refuse(thread, join, {.reason = Refusal::Reason::rank_in_use});
    return true;
  }
  if (!finding.is_final) return false;
  if (!finding.has_state) {
    const Message about{.job = job_.id, .epoch = run.epoch};
    send_to(thread, finding.answered,
            sender_.pack_refusal(thread, about, {.reason = Refusal::Reason::state_lost}));
    return false;
  }
  if (joiner.max_block < run.block) {
    sender_.refuse(thread, join,
                   {.reason = Refusal::Reason::block_too_large,
                    .expected = run.block,
                    .got = joiner.max_block});
    return true;
  }
  thread.write(joiners_, rank.value(), {});
  thread.update(members_, rank.value(), [&](Member& member) {
    joiner.takeovers = ++member.takeovers;
    member = joiner;
  });
  if (!joiner.origin.takes_merged) stop_merging_for(thread, join);
  send_terms(thread, join, run, hooks, joiner.takeovers);
  return true;
}

LivenessCheck::Finding RunMembership::check_liveness(Thread& thread, const Run& run, Epoch offer,
                                                     Duration time_to_answer) {
  const auto finding = liveness_.advance(thread, offer, time_to_answer);
  if (!finding.challenge_is_due) return finding;
  everyone_.for_each([&](Rank rank) {
    const Message challenge{.kind = MessageKind::challenge,
                            .job = job_.id,
                            .epoch = run.epoch,
                            .block = {.seq = thread.read(joiners_, rank.value()).nonce}};
    send_to(thread, RankSet{rank}, sender_.pack(challenge));
  });
  return finding;
}

void RunMembership::start_run(Thread& thread, Epoch epoch, std::size_t block, RootHooks& hooks) {
  bool all_take_merged = true;
  for (std::size_t rank = 0; rank < job_.workers; ++rank) {
    const Member member =
        thread.update(joiners_, rank, [](Member& entry) { return std::exchange(entry, {}); });
    thread.write(members_, rank, member);
    all_take_merged = all_take_merged && member.origin.takes_merged;
  }
  const VlanTags tags = thread.read(members_, 0).origin.tags;
  thread.update(run_, 0, [&](Run& run) {
    run.begin_next(epoch, block);
    run.group_tags = tags;
    run.group_takes_merged = all_take_merged;
  });
  hooks.on_run_start(thread);
  for (std::size_t rank = 0; rank < job_.workers; ++rank) {
    send_offer(thread, thread.read(members_, rank), epoch, {},
               {.started = true, .terms = terms(Rank{rank}, block, hooks)});
  }
}

bool RunMembership::admits(Thread& thread, const ReceivedMessage& packet, const Run& run) {
  if (job_.format == Format::plain) return true;
  if (run.exists() && run.epoch == packet.message.epoch) {
    if (packet.message.unmerged && packet.message.resent) stop_merging_for(thread, packet);
    return true;
  }
  sender_.refuse(thread, packet,
                 {.reason = run.exists() ? Refusal::Reason::other_run : Refusal::Reason::no_run});
  return false;
}

// A worker can discover in mid-run that its path loses merged datagrams. It has lost results by
// then, so the news comes with a retransmission.
void RunMembership::stop_merging_for(Thread& thread, const ReceivedMessage& packet) {
  thread.update(members_, packet.message.source.value(),
                [](Member& member) { member.origin.takes_merged = false; });
  thread.update(run_, 0, [](Run& run) { run.group_takes_merged = false; });
}

Run RunMembership::admit_plain(Thread& thread, ReceivedMessage& packet, RootHooks& hooks) {
  const Time now = thread.now();
  const Duration expiry = std::max(plain_expiry, 3 * hooks.timeout());  // open blocks age first
  BlockId& block = packet.message.block;
  const auto [started, current] = thread.update(run_, 0, [&](Run& run) {
    const bool is_new = !run.is_alive(now);
    if (is_new) {
      run.begin_next(Epoch{}, 0);
      run.newest_generation = block.generation;
    }
    // gen_id wraps, so it means the generation nearest to the newest.
    const auto ahead = static_cast<std::int16_t>(block.generation - run.newest_generation);
    block.generation = run.newest_generation + static_cast<std::uint32_t>(ahead);
    if (ahead > 0) run.newest_generation = block.generation;
    // Old generations do not postpone the expiry, or a script that starts again from one would
    // never be answered.
    if (ahead >= 0) run.forgotten_at = now + expiry;
    run.group_tags = packet.origin.tags;
    return std::pair{is_new, run};
  });
  block.seq = (std::uint64_t{block.generation} << 32U) | block.index;
  if (started) hooks.on_run_start(thread);
  return current;
}

// In replay, a packet with another epoch starts a new run if its sender joined with that epoch, or
// if the run has fallen silent. Otherwise it is a stray from an earlier run, which the recorded
// switch refused too.
Run RunMembership::admit_recorded(Thread& thread, const ReceivedMessage& packet, RootHooks& hooks) {
  const Message& message = packet.message;
  const Time now = thread.now();
  const bool was_offered = message.epoch != Epoch{} &&
                           thread.read(joiners_, message.source.value()).echoed == message.epoch;
  const bool is_fresh = message.kind == MessageKind::contribution && !message.resent;
  const auto [started, current] = thread.update(run_, 0, [&](Run& run) {
    const bool may_replace = was_offered || (is_fresh && now - run.last_packet > joiner_expiry);
    const bool is_new = !run.exists() || (run.epoch != message.epoch && may_replace);
    if (is_new) run.begin_next(message.epoch, 0);
    if (run.epoch == message.epoch) {
      run.last_packet = now;
      run.group_tags = packet.origin.tags;
    }
    return std::pair{is_new, run};
  });
  if (started) hooks.on_run_start(thread);
  if (current.epoch == message.epoch && message.relays == 0)
    thread.write(members_, message.source.value(), {.origin = packet.origin});
  return current;
}

std::optional<Run> RunMembership::running(Thread& thread, RunNumber number) {
  const Run run = thread.read(run_, 0);
  if (run.number != number || !run.is_alive(thread.now())) return std::nullopt;
  return run;
}

void RunMembership::send_result(Thread& thread, const Run& run,
                                const MessageSender::EncodedMessage& encoded) {
  if (multicast_) {
    send_to(thread, multicast_->send(thread, run.epoch, everyone_, encoded), encoded);
  } else {
    send_to_all(thread, run, encoded);
  }
}

void RunMembership::send_to_all(Thread& thread, const Run& run,
                                const MessageSender::EncodedMessage& encoded) {
  if (job_.group) {
    sender_.send_to_group(thread, *job_.group, run.group_tags, encoded, run.group_takes_merged);
  } else {
    send_to(thread, everyone_, encoded);
  }
}

void RunMembership::send_to(Thread& thread, const RankSet& ranks,
                            const MessageSender::EncodedMessage& encoded) {
  ReturnAddresses workers;
  ranks.for_each([&](Rank rank) {
    if (workers
            .emplace_back(
                InPlace{[&] { return thread.read(members_, rank.value(), &Member::origin); }})
            .port == Port{})
      workers.pop_back();
  });
  sender_.send(thread, workers, encoded);
}

void RunMembership::readmit(Thread& thread, const ReceivedMessage& packet) {
  thread.update(members_, packet.message.source.value(),
                [&](Member& member) { member.origin = packet.origin; });
}

void RunMembership::send_terms(Thread& thread, const ReceivedMessage& packet, const Run& run,
                               const RootHooks& hooks, std::uint16_t takeovers) {
  Offer offer{.started = true, .terms = terms(packet.message.source, run.block, hooks)};
  offer.terms.stretch = run.stretch;
  // A new root counts takeovers from zero again, so the stretch keeps incarnations rising.
  const std::uint32_t incarnation = takeovers == 0 ? 0 : (run.stretch << 16U) + takeovers;
  const Member asker{.origin = packet.origin,
                     .nonce = packet.message.block.seq,
                     .sent_at = packet.message.block.tensor_length};
  send_offer(thread, asker, run.epoch, {}, offer, incarnation);
}

RunSettings RunMembership::terms(Rank rank, std::size_t block, const RootHooks& hooks) const {
  const auto listed = [&](const std::map<Rank, Ipv4Address>& nodes, Ipv4Address otherwise) {
    return nodes.contains(rank) ? nodes.at(rank) : otherwise;
  };
  const Ipv4Address parent = listed(job_.parents, sender_.address());
  return {.workers = job_.workers,
          .block = block,
          .window = layout_.window,
          .micro_batches = job_.micro_batches,
          .values = job_.values,
          .scale = job_.scale,
          .gap = job_.gap,
          .timeout = hooks.timeout(),
          .parent = parent,
          .feeder = listed(job_.feeders, parent),
          .group = job_.group,
          .congestion = job_.congestion};
}

void RunMembership::send_offer(Thread& thread, const Member& joiner, Epoch epoch,
                               const RankSet& missing, const Offer& offer,
                               std::uint32_t incarnation) {
  const Message message{.kind = MessageKind::offer,
                        .job = job_.id,
                        .epoch = epoch,
                        .block = {.seq = joiner.nonce,
                                  .tensor_length = joiner.sent_at & max_tensor_length,
                                  .generation = incarnation},
                        .ranks = missing,
                        .responsive = offer.terms.congestion == CongestionControl::ecn};
  sender_.send(thread, joiner.origin, sender_.pack(thread, message, offer));
}

}  // namespace triode

#include "triode/aggregation/roles/membership.hpp"

#include <algorithm>
#include <random>
#include <utility>

namespace triode {
namespace {

using namespace std::chrono_literals;

// Joiners repeat themselves many times in this, so one that has been silent for it has left.
constexpr Duration joiner_memory = 500ms;
constexpr Duration plain_memory = 5s;
// A dead worker's late join can displace a live one once. Only a live rival keeps doing it.
constexpr std::size_t clashes_to_believe = 4;

// The time keeps a restarted switch from offering an epoch again, and virtual time repeatable.
Epoch draw_epoch(Epoch last_offer, std::uint64_t nonce, Time now) {
  const auto ticks = static_cast<std::uint64_t>(now.time_since_epoch().count());
  std::seed_seq mixer{std::uint64_t{last_offer.value()}, nonce, nonce >> 32U, ticks, ticks >> 32U};
  std::array<std::uint32_t, 1> drawn{};
  mixer.generate(drawn.begin(), drawn.end());
  return Epoch{std::max(drawn[0], 1U)};
}

}  // namespace

Membership::Membership(Chip& chip, const JobSettings& job, const JobLayout& layout,
                       const Courier& courier)
    : job_{job},
      layout_{layout},
      courier_{courier},
      everyone_{RankSet::first(job.workers)},
      run_{chip.array<Run>("run", 1)},
      members_{chip.array<Member>("members", job.workers)},
      lobby_{chip.array<Lobby>("lobby", 1)},
      joiners_{chip.array<Member>("joiners", job.workers)},
      inquest_{chip} {
  if (!job.parents.empty() || !job.feeders.empty()) fanout_.emplace(chip, courier);
}

Verdict Membership::join(PacketThread& thread, const Received& join, std::size_t largest_block,
                         Policy& policy) {
  const auto body = Join::decode(join.values.bytes());
  if (!body) return drop("malformed");
  largest_block = std::min({largest_block, body->largest_block, layout_.block});
  if (const std::size_t needed = job_.block.value_or(1); largest_block < needed) {
    courier_.refuse(
        thread, join,
        {.reason = Refusal::Reason::block_too_large, .expected = needed, .got = largest_block});
    return drop("block_too_large");
  }

  // A join takes many XTXNs, so it locks the lobby. A joiner that finds it locked asks again.
  Lobby lobby = thread.update(lobby_, 0, [](Lobby& shared) {
    const Lobby before = shared;
    shared.locked = true;
    return before;
  });
  if (lobby.locked) return drop("lobby_busy");
  join_locked(thread, join, largest_block, lobby, policy);
  thread.write(lobby_, 0, lobby);
  return consume();
}

void Membership::join_locked(PacketThread& thread, const Received& join, std::size_t largest_block,
                             Lobby& lobby, Policy& policy) {
  const Rank rank = join.message.source;
  const Member joiner{.origin = join.origin,
                      .nonce = join.message.block.seq,
                      .last_heard = thread.now(),
                      .echoed = join.message.epoch,
                      .largest_block = static_cast<std::uint32_t>(largest_block)};

  const Member holder = thread.read(members_, rank.value());
  const Run run = thread.read(run_, 0);
  // Only a member has ever been offered the run's epoch, though perhaps by an earlier root.
  const bool is_inherited =
      !holder.is_known() && run.exists() && run.stretch > 0 && joiner.echoed == run.epoch;
  if (is_inherited) thread.write(members_, rank.value(), joiner);
  if (is_inherited || (holder.is_known() && holder.nonce == joiner.nonce)) {
    send_terms(thread, join, run, policy);
    return;
  }
  if (run.is_halted) return;
  if (job_.adopts_epochs) thread.write(members_, rank.value(), {.origin = join.origin});

  const Member earlier = thread.update(joiners_, rank.value(),
                                       [&](Member& entry) { return std::exchange(entry, joiner); });
  if (!earlier.is_known() || earlier.nonce != joiner.nonce) {
    lobby.offer = draw_epoch(lobby.offer, joiner.nonce, thread.arrival());
    if (earlier.is_known() && joiner.echoed != Epoch{}) {
      ++lobby.clashes;
      lobby.clash = {
          .rank = rank, .first = earlier.origin.endpoint.ip, .second = join.origin.endpoint.ip};
      lobby.clash_seen = thread.now();
    }
  }
  if (thread.now() - lobby.clash_seen > joiner_memory) lobby.clashes = 0;

  const RollCall roll = call_roll(thread, lobby.offer);
  if (roll.all_echoed) {
    const Inquest::Finding finding = examine(thread, run, lobby.offer, policy);
    if (finding == Inquest::Finding::alive) {
      courier_.refuse(thread, join, {.reason = Refusal::Reason::job_in_use});
      return;
    }
    if (finding == Inquest::Finding::dead) {
      start_run(thread, lobby.offer, roll.block, policy);
      lobby.clashes = 0;
      return;
    }
  }
  Offer offer{.terms = terms(rank, roll.block, policy)};
  if (lobby.clashes >= clashes_to_believe) offer.clash = lobby.clash;
  if (holder.is_known()) offer.holder = holder.origin.endpoint.ip;
  send_offer(thread, joiner, lobby.offer, roll.missing, offer);
}

Membership::RollCall Membership::call_roll(Thread& thread, Epoch offer) {
  RollCall roll{.block = layout_.block};
  for (std::size_t rank = 0; rank < job_.workers; ++rank) {
    const Member joiner = thread.read(joiners_, rank);
    if (!joiner.is_known() || thread.now() - joiner.last_heard > joiner_memory)
      roll.missing.insert(Rank{rank});
    if (joiner.is_known()) roll.block = std::min<std::size_t>(roll.block, joiner.largest_block);
    roll.all_echoed = roll.all_echoed && joiner.echoed == offer;
  }
  return roll;
}

// A run that is too short of workers to make a result is dead, though the rest may linger.
Inquest::Finding Membership::examine(Thread& thread, const Run& run, Epoch offer,
                                     const Policy& policy) {
  if (!run.exists()) return Inquest::Finding::dead;
  const auto finding = inquest_.pursue(thread, offer, policy.quorum().value_or(job_.workers));
  if (finding != Inquest::Finding::challenge_again) return finding;
  everyone_.for_each([&](Rank rank) {
    const Message challenge{.kind = MessageKind::challenge,
                            .job = job_.id,
                            .epoch = run.epoch,
                            .block = {.seq = thread.read(joiners_, rank.value()).nonce}};
    send_to(thread, RankSet{rank}, courier_.pack(challenge));
  });
  return finding;
}

void Membership::start_run(Thread& thread, Epoch epoch, std::size_t block, Policy& policy) {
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
  policy.on_run_start(thread);
  for (std::size_t rank = 0; rank < job_.workers; ++rank) {
    send_offer(thread, thread.read(members_, rank), epoch, {},
               {.started = true, .terms = terms(Rank{rank}, block, policy)});
  }
}

std::optional<Run> Membership::admit(Thread& thread, Received& packet, Policy& policy) {
  if (job_.format == Format::plain) return admit_plain(thread, packet, policy);
  const Run run =
      job_.adopts_epochs ? admit_recorded(thread, packet, policy) : thread.read(run_, 0);
  if (run.exists() && run.epoch == packet.message.epoch) {
    if (packet.message.unmerged && packet.message.resent) stop_merging_for(thread, packet);
    return run;
  }
  courier_.refuse(thread, packet,
                  {.reason = run.exists() ? Refusal::Reason::other_run : Refusal::Reason::no_run});
  return std::nullopt;
}

// A worker that finds out in mid-run has lost results, and so asks again.
void Membership::stop_merging_for(Thread& thread, const Received& packet) {
  thread.update(members_, packet.message.source.value(),
                [](Member& member) { member.origin.takes_merged = false; });
  thread.update(run_, 0, [](Run& run) { run.group_takes_merged = false; });
}

Run Membership::admit_plain(Thread& thread, Received& packet, Policy& policy) {
  const Time now = thread.now();
  const Duration memory = std::max(plain_memory, 3 * policy.timeout());  // open blocks age first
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
    // A script that starts again from an old generation must not keep that from being forgotten.
    if (ahead >= 0) run.forgotten_at = now + memory;
    run.group_tags = packet.origin.tags;
    return std::pair{is_new, run};
  });
  block.seq = (std::uint64_t{block.generation} << 32U) | block.index;
  if (started) policy.on_run_start(thread);
  return current;
}

// Another epoch replaces the run if its sender joined with it, or if the run has fallen silent.
// Otherwise it is a stray from some earlier run, which the recorded switch refused too.
Run Membership::admit_recorded(Thread& thread, const Received& packet, Policy& policy) {
  const Message& message = packet.message;
  const Time now = thread.now();
  const bool was_offered = message.epoch != Epoch{} &&
                           thread.read(joiners_, message.source.value()).echoed == message.epoch;
  const bool is_fresh = message.kind == MessageKind::contribution && !message.resent;
  const auto [started, current] = thread.update(run_, 0, [&](Run& run) {
    const bool may_replace = was_offered || (is_fresh && now - run.last_packet > joiner_memory);
    const bool is_new = !run.exists() || (run.epoch != message.epoch && may_replace);
    if (is_new) run.begin_next(message.epoch, 0);
    if (run.epoch == message.epoch) {
      run.last_packet = now;
      run.group_tags = packet.origin.tags;
    }
    return std::pair{is_new, run};
  });
  if (started) policy.on_run_start(thread);
  if (current.epoch == message.epoch && message.relays == 0)
    thread.write(members_, message.source.value(), {.origin = packet.origin});
  return current;
}

std::optional<Run> Membership::running(Thread& thread, RunNumber number) {
  const Run run = thread.read(run_, 0);
  if (run.number != number || !run.is_alive(thread.now())) return std::nullopt;
  return run;
}

void Membership::send_result(Thread& thread, const Run& run, const Courier::Parcel& parcel) {
  if (fanout_) {
    send_to(thread, fanout_->send(thread, run.epoch, everyone_, parcel), parcel);
  } else {
    send_to_all(thread, run, parcel);
  }
}

void Membership::send_to_all(Thread& thread, const Run& run, const Courier::Parcel& parcel) {
  if (job_.group) {
    courier_.send_to_group(thread, *job_.group, run.group_tags, parcel, run.group_takes_merged);
  } else {
    send_to(thread, everyone_, parcel);
  }
}

void Membership::send_to(Thread& thread, const RankSet& ranks, const Courier::Parcel& parcel) {
  ranks.for_each([&](Rank rank) {
    const Member member = thread.read(members_, rank.value());
    if (member.is_known()) courier_.send(thread, member.origin, parcel);
  });
}

void Membership::readmit(Thread& thread, const Received& packet) {
  thread.update(members_, packet.message.source.value(),
                [&](Member& member) { member.origin = packet.origin; });
}

void Membership::send_terms(Thread& thread, const Received& packet, const Run& run,
                            const Policy& policy) {
  Offer offer{.started = true, .terms = terms(packet.message.source, run.block, policy)};
  offer.terms.stretch = run.stretch;
  send_offer(thread, {.origin = packet.origin, .nonce = packet.message.block.seq}, run.epoch, {},
             offer);
}

Terms Membership::terms(Rank rank, std::size_t block, const Policy& policy) const {
  const auto listed = [&](const std::map<Rank, Ipv4Address>& nodes, Ipv4Address otherwise) {
    return nodes.contains(rank) ? nodes.at(rank) : otherwise;
  };
  const Ipv4Address parent = listed(job_.parents, courier_.address());
  return {.workers = job_.workers,
          .block = block,
          .window = layout_.window,
          .values = job_.values,
          .scale = job_.scale,
          .gap = job_.gap,
          .timeout = policy.timeout(),
          .parent = parent,
          .feeder = listed(job_.feeders, parent),
          .group = job_.group};
}

void Membership::send_offer(Thread& thread, const Member& joiner, Epoch epoch,
                            const RankSet& missing, const Offer& offer) {
  const Message message{.kind = MessageKind::offer,
                        .job = job_.id,
                        .epoch = epoch,
                        .block = {.seq = joiner.nonce},
                        .ranks = missing};
  courier_.send(thread, joiner.origin,
                courier_.pack(message, thread.frames().payload(offer.encode())));
}

}  // namespace triode

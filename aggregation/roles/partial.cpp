#include "triode/aggregation/roles/partial.hpp"

#include <fmt/format.h>

#include <utility>

namespace triode {
namespace {

constexpr std::size_t flush_threads = 2;
constexpr std::size_t max_overtaken = 64;  // that one thread flushes, within its budget

}  // namespace

PartialAggregator::PartialAggregator(Chip& chip, const SwitchAddress& address, Bridge& bridge,
                                     const JobSettings& job, const Uplink& uplink)
    : job_{job},
      uplink_{uplink},
      layout_{PartialLayout::of(job, chip.smallest_mtu())},
      chip_{chip.section(fmt::format("job{}", job.id.value()))},
      sender_{address, bridge, job.udp_port, Format::full},
      parent_{bridge, sender_, uplink.parent},
      enlisted_{chip_.array<WorkerGroup>("enlisted", 1)},
      awaited_{chip_.array<Awaited>("awaited", 1)},
      parts_{chip_.array<Part>("parts", layout_.slots)},
      sums_{chip_.sum_table("sums", job.values, {.rows = layout_.slots, .width = layout_.block})},
      counters_{chip_.array<PartialCounters>("counters", 1)} {
  chip_.sweep(parts_, {.period = uplink.hold / 2, .threads = flush_threads},
              [this](Thread& thread, std::size_t slot) { age(thread, slot); });
}

Verdict PartialAggregator::on_enlistment(PacketThread& thread, const ReceivedMessage& packet) {
  Message message = packet.message;
  if (message.resent) flush(thread, message, true);
  RankSet newcomers;
  const WorkerGroup group = thread.update(enlisted_, 0, [&](WorkerGroup& shared) {
    newcomers = shared.add(packet);
    return shared;
  });
  thread.update(awaited_, 0, [&](Awaited& awaited) {
    if (awaited.group.epoch != group.epoch) awaited = {.group = group};
    awaited.group.ranks = awaited.group.ranks | newcomers;
  });
  message.ranks = group.ranks;
  parent_.send(thread, message, {}, packet.origin.tags);
  return consume();
}

Verdict PartialAggregator::on_seal(PacketThread& thread, const ReceivedMessage& packet) {
  WorkerGroup group = thread.read(enlisted_, 0);
  if (group.epoch == packet.message.epoch) {
    group.ranks = group.ranks & packet.message.ranks;
    thread.update(awaited_, 0, [&](Awaited& awaited) { awaited.group = group; });
  }
  parent_.send(thread, packet.message, {}, packet.origin.tags);
  return consume();
}

PartialAggregator::Part::Claim PartialAggregator::Part::claim(const Message& contribution) {
  const bool is_of_run = epoch == contribution.epoch;
  if (state == State::sent) {
    // This block's part has already been sent. A new one would wait in vain for the workers that
    // were in it.
    if (is_of_run && contribution.block.seq <= block.seq) return Claim::refused;
    *this =
        Part{.block = contribution.block,
             .epoch = contribution.epoch,
             .value_count = static_cast<std::uint16_t>(contribution.value_count & max_full_block),
             .state = State::open};
  } else if (state == State::sealed || !is_of_run || block != contribution.block ||
             value_count != contribution.value_count) {
    return Claim::refused;
  } else if (!(contributors & contribution.ranks).empty()) {
    return Claim::duplicate;
  }
  contributors = contributors | contribution.ranks;
  ++writers;
  referenced = true;
  final = final || contribution.final;
  overflow = overflow || contribution.overflow;
  responsive = contribution.responsive;
  congested = congested || contribution.congested;
  return Claim::granted;
}

Verdict PartialAggregator::on_contribution(PacketThread& thread, const ReceivedMessage& packet) {
  const Message& message = packet.message;
  // The slot depends only on seq, so with fewer slots than the window the same blocks pass up from
  // every worker. If any free slot could be taken, a part would often wait for a packet that had
  // already been passed up.
  const std::size_t slot = message.block.seq % layout_.window;
  if (slot >= layout_.slots || message.resent || message.value_count > layout_.block ||
      message.values != job_.values) {
    return pass_up(thread, packet);
  }
  const Awaited known = thread.read(awaited_, 0);
  const WorkerGroup& awaited = known.group;
  if (!known.follows_results && awaited.epoch == message.epoch &&
      !(message.ranks - awaited.ranks).empty()) {
    thread.update(awaited_, 0, [&](Awaited& shared) { shared.group.add(packet); });
  }
  const Part::Claim claim =
      thread.update(parts_, slot, [&](Part& part) { return part.claim(message); });
  if (claim == Part::Claim::duplicate) return drop("duplicate");
  if (claim == Part::Claim::refused) return pass_up(thread, packet);

  thread.add_vector(sums_, slot, packet.values);
  const Part released = thread.update(parts_, slot, [&](Part& part) {
    --part.writers;
    if (awaited.epoch != part.epoch || (awaited.ranks - part.contributors).empty()) {
      part.state = Part::State::sealed;
    }
    return part;
  });
  if (released.is_ready()) {
    flush_overtaken(thread, slot, released);
    finish(thread, slot, released, packet.origin.tags);
  }
  thread.update(counters_, 0, [](PartialCounters& counters) { ++counters.summed; });
  return consume();
}

Verdict PartialAggregator::pass_up(PacketThread& thread, const ReceivedMessage& packet) {
  parent_.send(thread, packet.message, packet.values, packet.origin.tags);
  thread.update(counters_, 0, [](PartialCounters& counters) { ++counters.passed; });
  return consume();
}

void PartialAggregator::flush(Thread& thread, const Message& about, bool is_wanted) {
  const std::size_t slot = about.block.seq % layout_.window;
  if (slot >= layout_.slots) return;
  const auto ready = thread.update(parts_, slot, [&](Part& part) -> std::optional<Part> {
    if (part.state != Part::State::open || part.epoch != about.epoch ||
        part.block.seq != about.block.seq) {
      return std::nullopt;
    }
    part.state = Part::State::sealed;
    part.flushed = true;
    part.is_obsolete = !is_wanted;
    return part.is_ready() ? std::optional{part} : std::nullopt;
  });
  if (ready) finish(thread, slot, *ready, thread.read(awaited_, 0).group.tags);
}

// Workers send in order, so an earlier part that is still open has lost a packet. Once it is at the
// root, only that packet's worker need send again.
void PartialAggregator::flush_overtaken(Thread& thread, std::size_t slot, const Part& complete) {
  std::vector<Message> overtaken;
  while (overtaken.size() < std::min(max_overtaken, layout_.slots - 1)) {
    slot = (slot == 0 ? layout_.slots : slot) - 1;
    const Part part = thread.read(parts_, slot);
    if (part.state != Part::State::open || part.block.seq >= complete.block.seq) break;
    overtaken.push_back({.epoch = complete.epoch, .block = part.block});
  }
  for (; !overtaken.empty(); overtaken.pop_back()) flush(thread, overtaken.back(), true);
}

void PartialAggregator::age(Thread& thread, std::size_t slot) {
  const auto ready = thread.update(parts_, slot, [](Part& part) -> std::optional<Part> {
    if (part.state != Part::State::open) return std::nullopt;
    part.flushed = !part.referenced;
    part.referenced = false;
    if (part.flushed) part.state = Part::State::sealed;
    return part.is_ready() ? std::optional{part} : std::nullopt;
  });
  if (!ready) return;
  const VlanTags tags = thread.update(awaited_, 0, [&](Awaited& awaited) {
    if (!awaited.follows_results && awaited.group.epoch == ready->epoch) {
      awaited.group.ranks = ready->contributors;
    }
    return awaited.group.tags;
  });
  finish(thread, slot, *ready, tags);
}

// An int32 part may be out of range though the whole sum is not. Sending it would make the result
// depend on how the workers happened to be grouped.
void PartialAggregator::finish(Thread& thread, std::size_t slot, const Part& part,
                               const VlanTags& tags) {
  SumTable::Total total = thread.take_vector(sums_, slot, part.value_count);
  thread.update(parts_, slot, [](Part& shared) { shared.state = Part::State::sent; });
  const bool is_discarded = total.saturated || part.is_obsolete;
  thread.update(counters_, 0, [&](PartialCounters& counters) {
    ++(is_discarded ? counters.discarded : counters.parts);
    counters.flushed += part.flushed && !is_discarded ? 1 : 0;
  });
  if (is_discarded) return;
  Message message{.job = job_.id,
                  .epoch = part.epoch,
                  .block = part.block,
                  .ranks = part.contributors,
                  .values = job_.values,
                  .final = part.final,
                  .overflow = part.overflow,
                  .responsive = part.responsive,
                  .congested = part.congested};
  part.contributors.for_each([&](Rank rank) { message.source = rank; });
  parent_.send(thread, message, std::move(total.values), tags);
}

void PartialAggregator::on_result(PacketThread& thread, const Message& result) {
  WorkerGroup group = thread.read(enlisted_, 0);
  if (group.epoch != result.epoch) return;
  flush(thread, result, false);
  group.ranks = group.ranks & result.ranks;
  thread.write(awaited_, 0, {.group = group, .follows_results = true});
}

}  // namespace triode

#include "triode/aggregation/roles/partial.hpp"

#include <fmt/core.h>

#include <bit>
#include <utility>

namespace triode {
namespace {

constexpr std::size_t flush_threads = 2;

}  // namespace

Partial::Partial(Chip& chip, const SwitchAddress& address, Bridge& bridge, const JobSettings& job,
                 const Uplink& uplink)
    : job_{job},
      uplink_{uplink},
      layout_{PartialLayout::of(job, chip.smallest_mtu())},
      bridge_{bridge},
      chip_{chip.section(fmt::format("job{}", job.id.value()))},
      courier_{{.mac = address.mac, .ip = address.ip, .udp_port = job.udp_port}, Format::full},
      fanout_{chip_, courier_},
      subscribed_{chip_.array<Crew>("subscribed", 1)},
      awaited_{chip_.array<Crew>("awaited", 1)},
      parts_{chip_.array<Part>("parts", layout_.slots)},
      sums_{chip_.sum_table("sums", job.values, {.rows = layout_.slots, .width = layout_.block})},
      counters_{chip_.array<PartialCounters>("counters", 1)} {
  chip_.sweep(parts_, {.period = uplink.hold / 2, .threads = flush_threads},
              [this](Thread& thread, std::size_t slot) { age(thread, slot); });
}

Verdict Partial::on_message(PacketThread& thread, const Received& packet) {
  const Message& message = packet.message;
  if (message.relays >= max_relays) return drop("relay_loop");
  if (message.kind == MessageKind::result) return on_result(thread, packet);
  if (message.kind != MessageKind::contribution && message.kind != MessageKind::subscribe) {
    const auto parent = network_order(std::bit_cast<std::uint32_t>(uplink_.parent.ip));
    courier_.refuse(thread, packet, {.reason = Refusal::Reason::not_the_root, .expected = parent});
    return drop("not_the_root");
  }
  if (message.epoch == Epoch{} || !message.ranks.contains(message.source) ||
      message.ranks.contains(root_rank)) {
    return drop("malformed");
  }
  return message.kind == MessageKind::contribution ? on_contribution(thread, packet)
                                                   : on_subscription(thread, packet);
}

Verdict Partial::on_subscription(PacketThread& thread, const Received& packet) {
  Message message = packet.message;
  // Returns the ranks that are new to the crew.
  const auto enlist = [&](Crew& crew, const RankSet& ranks) {
    if (crew.epoch != message.epoch) crew = {.epoch = message.epoch};
    crew.tags = packet.origin.tags;
    return ranks - std::exchange(crew.ranks, crew.ranks | ranks);
  };
  if (message.resent) flush(thread, message, true);
  fanout_.subscribe(thread, packet);
  const RankSet newcomers = thread.update(subscribed_, 0, [&](Crew& crew) {
    const RankSet added = enlist(crew, packet.message.ranks);
    message.ranks = crew.ranks;
    return added;
  });
  thread.update(awaited_, 0, [&](Crew& crew) { enlist(crew, newcomers); });
  send_up(thread, message, {}, packet.origin.tags);
  return consume();
}

Partial::Part::Claim Partial::Part::claim(const Message& contribution) {
  const bool is_of_run = epoch == contribution.epoch;
  if (state == State::sent) {
    // A latecomer to a part that has gone would wait here for those who went with it.
    if (is_of_run && contribution.block.seq <= block.seq) return Claim::refused;
    *this = Part{.block = contribution.block,
                 .epoch = contribution.epoch,
                 .value_count = static_cast<std::uint16_t>(contribution.value_count),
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
  return Claim::granted;
}

Verdict Partial::on_contribution(PacketThread& thread, const Received& packet) {
  const Message& message = packet.message;
  // With fewer slots than the window, the same blocks pass up from every worker. Were slots taken
  // as they came free, a part would often wait for a packet that had already passed.
  const std::size_t slot = message.block.seq % layout_.window;
  if (slot >= layout_.slots || message.resent || message.value_count > layout_.block ||
      message.values != job_.values) {
    return pass_up(thread, packet);
  }
  const Part::Claim claim =
      thread.update(parts_, slot, [&](Part& part) { return part.claim(message); });
  if (claim == Part::Claim::duplicate) return drop("duplicate");
  if (claim == Part::Claim::refused) return pass_up(thread, packet);

  thread.add_vector(sums_, slot, packet.values);
  const Crew awaited = thread.read(awaited_, 0);
  const Part released = thread.update(parts_, slot, [&](Part& part) {
    --part.writers;
    if (awaited.epoch != part.epoch || (awaited.ranks - part.contributors).empty()) {
      part.state = Part::State::sealed;
    }
    return part;
  });
  if (released.is_ready()) finish(thread, slot, released, packet.origin.tags);
  thread.update(counters_, 0, [](PartialCounters& counters) { ++counters.summed; });
  return consume();
}

Verdict Partial::pass_up(PacketThread& thread, const Received& packet) {
  send_up(thread, packet.message, packet.values, packet.origin.tags);
  thread.update(counters_, 0, [](PartialCounters& counters) { ++counters.passed; });
  return consume();
}

void Partial::flush(Thread& thread, const Message& about, bool is_wanted) {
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
  if (ready) finish(thread, slot, *ready, thread.read(awaited_, 0).tags);
}

void Partial::age(Thread& thread, std::size_t slot) {
  const auto ready = thread.update(parts_, slot, [](Part& part) -> std::optional<Part> {
    if (part.state != Part::State::open) return std::nullopt;
    part.flushed = !part.referenced;
    part.referenced = false;
    if (part.flushed) part.state = Part::State::sealed;
    return part.is_ready() ? std::optional{part} : std::nullopt;
  });
  if (ready) finish(thread, slot, *ready, thread.read(awaited_, 0).tags);
}

// An int32 part may be out of range though the whole sum is not. Sending it would make the result
// depend on how the workers happened to be grouped.
void Partial::finish(Thread& thread, std::size_t slot, const Part& part, const VlanTags& tags) {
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
                  .overflow = part.overflow};
  part.contributors.for_each([&](Rank rank) { message.source = rank; });
  send_up(thread, message, std::move(total.values), tags);
}

void Partial::send_up(Thread& thread, Message message, Payload values, const VlanTags& tags) {
  ++message.relays;
  const Endpoint parent{
      .mac = uplink_.parent.mac, .ip = uplink_.parent.ip, .udp_port = job_.udp_port};
  const auto port = bridge_.port_of(thread, parent.mac, tags);
  courier_.send(thread, port ? Destination{*port} : Destination::all(), parent, tags,
                courier_.pack(message, std::move(values)));
}

Verdict Partial::on_result(PacketThread& thread, const Received& packet) {
  Message result = packet.message;
  if (packet.origin.endpoint.ip != uplink_.parent.ip) return drop("not_from_parent");
  Crew crew = thread.read(subscribed_, 0);
  if (crew.epoch != result.epoch) return drop("wrong_epoch");
  flush(thread, result, false);
  ++result.relays;
  fanout_.send(thread, result.epoch, crew.ranks, courier_.pack(result, packet.values));
  crew.ranks = crew.ranks & result.ranks;
  thread.write(awaited_, 0, crew);
  thread.update(counters_, 0, [](PartialCounters& counters) { ++counters.results; });
  return consume();
}

}  // namespace triode

#include "tests/support/world.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace triode::test {
namespace {

std::optional<std::size_t> first_inexact(const FinishedCall& call, Epoch epoch) {
  const Reduction& reduction = call.reduction;
  for (std::size_t i = 0; i < call.values.size(); ++i) {
    std::int32_t sum = 0;
    reduction.blocks.at(i / reduction.block_size).contributors.for_each([&](Rank rank) {
      sum += gradient(epoch, rank, reduction.generation, i);
    });
    if (call.values[i] != static_cast<float>(sum)) return i;
  }
  return std::nullopt;
}

// The root's port to the partials, and each partial's only one.
constexpr Port trunk_port{max_ports};
constexpr std::size_t source_octet = 29;
constexpr std::size_t destination_octet = 33;

void add_to(PartialCounters& total, const PartialCounters& more) {
  total.summed += more.summed;
  total.passed += more.passed;
  total.parts += more.parts;
  total.flushed += more.flushed;
  total.discarded += more.discarded;
}

bool agree(const FinishedCall& one, const FinishedCall& other) {
  return one.values == other.values &&
         std::ranges::equal(one.reduction.blocks, other.reduction.blocks, {},
                            &BlockOutcome::contributors, &BlockOutcome::contributors);
}

}  // namespace

SwitchAddress address_of(std::uint8_t number) {
  const Ipv4Address ip{{10, 0, 0, number}};
  return {.ip = ip, .mac = MacAddress::derived_from(ip)};
}

World::World(WorldPlan plan)
    : plan_{std::move(plan)}, random_{plan_.seed}, partials_(plan_.partials.size()) {
  start_switch();
  for (std::size_t index = 0; index < partials_.size(); ++index) start_partial(index);
}

SwitchSettings World::switch_settings() const {
  SwitchSettings settings{.threads = plan_.threads,
                          .timing = plan_.timing,
                          .shuffle = plan_.is_shuffled ? std::optional{plan_.seed} : std::nullopt,
                          .tracer = plan_.tracer};
  settings.limits.xtxns = plan_.xtxn_budget.value_or(settings.limits.xtxns);
  return settings;
}

void World::start_partial(std::size_t index) {
  stop_partial(index);
  const WorldPartial& plan = plan_.partials.at(index);
  SwitchSettings settings = switch_settings();
  settings.address = address_of(plan.number);
  auto& [core, program, roles] = partials_.at(index);
  core = std::make_unique<Switch>(clock, frames, settings);
  core->attach(trunk_port, trunk_);
  program = &core->load<Aggregate>(BridgeSettings{});
  for (const WorldJob& each : plan_.jobs) {
    JobSettings job = each.job;
    job.memory.reset();
    if (plan.slots)
      job.memory = {*plan.slots * partial_slot_size(job.block.value_or(1), job.values).bytes};
    roles.push_back(&program->add_relay(job, address_of(plan.parent),
                                        Uplink{address_of(plan.parent), plan.hold}));
  }
}

void World::stop_partial(std::size_t index) {
  for (const auto* role : partials_.at(index).roles)
    add_to(of_stopped_partials_, role->partial->counters());
  partials_.at(index) = {};
}

PartialCounters World::partial_counters() const {
  PartialCounters total = of_stopped_partials_;
  for (const PartialSwitch& partial : partials_) {
    for (const auto* role : partial.roles) add_to(total, role->partial->counters());
  }
  return total;
}

std::uint64_t World::results_at_partials() const {
  std::uint64_t total = 0;
  for (const PartialSwitch& partial : partials_) {
    for (const auto* role : partial.roles) total += role->copier->counters().results;
  }
  return total;
}

Aggregate& World::program_at(std::uint8_t number) {
  const auto partial = std::ranges::find(plan_.partials, number, &WorldPartial::number);
  return number == the_switch
             ? *program_
             : *partials_.at(static_cast<std::size_t>(partial - plan_.partials.begin())).program;
}

std::uint64_t World::dropped_at_partials(std::string_view reason) const {
  std::uint64_t total = 0;
  for (const auto& [core, program, roles] : partials_)
    total += core ? core->ledger().dropped.of(reason) : 0;
  return total;
}

void World::start_switch() {
  stop_switch();
  core_ = std::make_unique<Switch>(clock, frames, addressed(switch_settings()));
  if (!partials_.empty()) core_->attach(trunk_port, trunk_);
  for (std::size_t i = 0; i < ports_.size(); ++i) core_->attach(Port{i + 1}, ports_[i]);
  program_ = &core_->load<Aggregate>(BridgeSettings{});
  for (const WorldJob& job : plan_.jobs) add_job(job);
}

void World::add_job(const WorldJob& job) {
  RootAggregator& root = program_->add_job(job.job);
  roots_.push_back(&root);
  mitigations_.push_back(&Mitigation::install(root, job.mitigation));
}

void World::stop_switch() {
  roots_.clear();
  mitigations_.clear();
  core_.reset();
}

VirtualHost& World::add_host(const HostPlan& plan) {
  const std::size_t port = hosts_.size() + 1;
  ports_.emplace_back([this, port](const Octets& frame) { from_switch(frame, port - 1); });
  if (core_) core_->attach(Port{port}, ports_.back());
  return hosts_.emplace_back(
      clock, plan, random_(), [this, port](Ipv4Address to, const Octets& payload) {
        const auto self = static_cast<std::uint8_t>(1 + ((port - 1) % 250));
        carry([=, this] { to_switch(Port{port}, self, to.octets.back(), payload); });
      });
}

void World::add_hosts(HostPlan plan, const std::function<void(HostPlan&)>& adjust) {
  const auto job =
      std::ranges::find(plan_.jobs, plan.job, [](const WorldJob& entry) { return entry.job.id; });
  for (std::size_t rank = 0; rank < job->job.workers; ++rank) {
    plan.rank = Rank{rank};
    HostPlan own = plan;
    if (adjust) adjust(own);
    add_host(own);
  }
}

void World::after(Duration delay, std::function<void()> action) {
  events_.emplace(clock.now() + delay, std::move(action));
  next_event_.set(events_.begin()->first);
}

void World::run_due_events() {
  while (!events_.empty() && events_.begin()->first <= clock.now())
    events_.extract(events_.begin()).mapped()();
  if (!events_.empty()) next_event_.set(events_.begin()->first);
}

void World::run(Duration limit) {
  const Time end = clock.now() + limit;
  const auto is_quiet = [&] {
    return events_.empty() && std::ranges::all_of(hosts_, &VirtualHost::has_ended) &&
           (!core_ || core_->ledger().in_flight() == 0);
  };
  while (clock.now() < end && !is_quiet()) clock.run_for(1ms);
}

void World::carry(const std::function<void()>& deliver) {
  for (int copies = chance(plan_.duplication) ? 2 : 1; copies > 0; --copies) {
    if (chance(plan_.loss)) continue;
    const Duration longest = chance(0.1) ? Duration{200ms} : Duration{200us};
    const Duration held{
        chance(plan_.reordering)
            ? std::uniform_int_distribution<Duration::rep>{0, longest.count()}(random_)
            : 0};
    after(link_delay + held, deliver);
  }
}

void World::to_switch(Port port, std::uint8_t from, std::uint8_t to, const Octets& payload) {
  Switch* core = core_.get();
  if (to != the_switch) {
    const auto partial = std::ranges::find(plan_.partials, to, &WorldPartial::number);
    core = partials_.at(static_cast<std::size_t>(partial - plan_.partials.begin())).core.get();
    port = trunk_port;
  }
  if (core == nullptr) return;
  if (to == the_switch || plan_.roots_move) note_arrivals(payload);
  core->ingress().receive(port, frames.frame(udp_frame(from, to, payload, Sum::unfinished)));
  core->ingress().end_batch();
}

// A frame on the trunk goes by its address.
void World::from_switch(const Octets& frame, std::optional<std::size_t> host) {
  const std::uint8_t from = frame.at(source_octet);
  const std::uint8_t to = frame.at(destination_octet);
  if (!host && to <= hosts_.size()) host = to - 1;
  Octets payload{frame.begin() + udp_payload_offset, frame.end()};
  const auto datagram = Datagram::parse(payload);
  if (!datagram) wire_violations_.emplace_back("the switch sent a malformed datagram");
  if (datagram && datagram->message.kind == MessageKind::result) note_result(*datagram);
  carry([=, this] {
    host ? hosts_[*host].receive(payload) : to_switch(trunk_port, from, to, payload);
  });
}

void World::note_arrivals(Bytes payload) {
  const std::size_t size = datagram_size(Format::full, value_count_in(payload));
  for (; !payload.empty(); payload = payload.subspan(size)) {
    const auto datagram = Datagram::parse(payload.first(size));
    if (!datagram || datagram->message.kind != MessageKind::contribution) continue;
    const Message& message = datagram->message;
    BlockOnWire& block = blocks_[{message.job, message.epoch, message.block.seq}];
    if (!(message.ranks - block.arrived).empty()) block.last_new_arrival = clock.now();
    block.arrived = block.arrived | message.ranks;
  }
}

void World::note_result(const Datagram& result) {
  const Message& message = result.message;
  BlockOnWire& block = blocks_[{message.job, message.epoch, message.block.seq}];
  Octets content{result.values.begin(), result.values.end()};
  message.ranks.for_each(
      [&](Rank rank) { content.push_back(static_cast<std::uint8_t>(rank.value())); });

  if (block.result.empty()) {
    block.result = content;
    max_closing = std::max(max_closing, clock.now() - block.last_new_arrival);
  }
  if (block.result != content)
    wire_violations_.push_back(fmt::format("block {} has two results", message.block.seq));
  if (!(message.ranks - block.arrived).empty()) {
    wire_violations_.push_back(
        fmt::format("block {} names a rank that never reached it", message.block.seq));
  }
}

std::vector<std::string> World::violations() const {
  std::vector<std::string> found = wire_violations_;
  std::map<std::tuple<JobId, Epoch, std::uint32_t>, const FinishedCall*> first_seen;
  for (const VirtualHost& host : hosts_) {
    for (const FinishedCall& call : host.finished) {
      const std::uint32_t generation = call.reduction.generation;
      const std::string where =
          fmt::format("rank {}, call {}", host.plan().rank.value(), generation);
      if (const auto index = first_inexact(call, host.epoch()))
        found.push_back(fmt::format("{}: value {} is inexact", where, *index));
      const FinishedCall* first =
          first_seen.try_emplace({host.plan().job, host.epoch(), generation}, &call).first->second;
      if (!agree(*first, call)) found.push_back(where + ": disagrees with another rank");
    }
  }
  return found;
}

}  // namespace triode::test

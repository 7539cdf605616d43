#include "triode/chip/programs/spanning_tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

namespace triode {
namespace {

constexpr Duration stp_tick = std::chrono::milliseconds{50};
// Each bridge adds this part of the maximum age, so that news of a dead root cannot circle for
// long.
constexpr int hops_in_max_age = 16;
constexpr MacAddress default_bridge_mac{{0x02, 0, 0, 0, 0, 0x01}};

Duration as_duration(Bpdu::Ticks ticks) { return std::chrono::round<Duration>(ticks); }
Bpdu::Ticks as_ticks(Duration time) { return std::chrono::duration_cast<Bpdu::Ticks>(time); }

BridgeId bridge_id(std::uint16_t priority, MacAddress mac) {
  BridgeId id = priority;
  for (const std::uint8_t octet : mac.octets) id = (id << 8U) | octet;
  return id;
}

}  // namespace

SpanningTree::SpanningTree(Chip& chip, const BridgeSettings& bridge, const StpSettings& settings,
                           Task forget_stations)
    : bridge_{bridge},
      mac_{settings.mac.value_or(
          chip.address().value_or(SwitchAddress{.mac = default_bridge_mac}).mac)},
      id_{bridge_id(settings.priority, mac_)},
      own_timers_{as_ticks(settings.max_age), as_ticks(settings.hello_time),
                  as_ticks(settings.forward_delay)},
      forget_stations_{std::move(forget_stations)},
      ports_{chip.array<PortStatus>("stp.ports", max_ports + 1)},
      heard_{chip.array<Heard>("stp.heard", max_ports + 1)},
      tree_{chip.array<Tree>("stp.root", 1)},
      chip_{chip} {
  const auto on_link = [this](Thread& thread, Port port, bool is_up) {
    thread.write(heard_, port.value(), {});
    thread.write(ports_, port.value(), {.state = is_up ? State::blocking : State::disabled});
  };
  chip.control([&](Thread& thread) {
    for (const Port port : chip.ports()) on_link(thread, port, true);
  });
  chip.on_link_change(on_link);
  // A sweep's ticks count from the switch's start, so a replay has the same ones.
  chip.sweep(tree_, {.period = stp_tick, .threads = 1},
             [this](Thread& thread, std::size_t /*slot*/) { on_tick(thread); });
}

std::string SpanningTree::PortStatus::describe() const {
  constexpr std::array states{"disabled", "blocking", "listening", "learning", "forwarding"};
  constexpr std::array roles{"alternate", "root", "designated"};
  return fmt::format("{}, {}", states.at(static_cast<std::size_t>(state)),
                     roles.at(static_cast<std::size_t>(role)));
}

std::string SpanningTree::Tree::describe() const {
  return fmt::format("{:04x}.{:012x}, {}", root >> 48U, root & ((BridgeId{1} << 48U) - 1),
                     root_port == Port{}
                         ? "this bridge"
                         : fmt::format("by port {} at cost {}", root_port.value(), cost));
}

std::uint16_t SpanningTree::id_of(Port port) const {
  return static_cast<std::uint16_t>((bridge_.of(port).stp_priority * 256U) | port.value());
}

// A port believes its present sender even if the news is worse, and need not wait for the old to
// expire.
Verdict SpanningTree::on_bpdu(PacketThread& thread, const EthernetView& frame) const {
  const auto bpdu = Bpdu::parse(frame);
  if (!bpdu) return drop("bad_bpdu");
  const Time now = thread.now();
  thread.update(heard_, thread.port().value(), [&](Heard& heard) {
    if (bpdu->is_notice) {
      heard.has_notice = true;
      return;
    }
    const PriorityVector& known = heard.bpdu.offer;
    const bool is_same_sender =
        bpdu->offer.bridge == known.bridge && bpdu->offer.port == known.port;
    if (now < heard.expires && bpdu->offer > known && !is_same_sender) return;
    const bool had_acknowledgement = heard.is_new && heard.bpdu.acknowledges_notice;
    heard.bpdu = *bpdu;
    heard.bpdu.acknowledges_notice |= had_acknowledgement;
    heard.expires = now + as_duration(bpdu->timers.max_age) - as_duration(bpdu->message_age);
    heard.is_new = true;
  });
  return consume();
}

// Each visit of a scan has a budget of its own, so the number of ports is no limit.
void SpanningTree::on_tick(Thread& thread) {
  Tick tick = choose_root(thread);
  const std::vector<Port> ports = chip_.ports();
  thread.scan(ports_, [&](std::size_t slot) {
    if (slot < ports.size()) update_port(thread, ports[slot], tick);
  });
  spread_change(thread, tick);
  thread.write(tree_, 0, tick.tree);
}

SpanningTree::Tick SpanningTree::choose_root(Thread& thread) {
  Tick tick{.now = thread.now(), .tree = thread.read(tree_, 0)};
  Tree& tree = tick.tree;
  const auto before = std::tuple{tree.root, tree.cost, tree.root_port};
  std::pair best{PriorityVector{.root = id_}, std::uint16_t{0}};
  Heard by_root_port;
  tree.root_port = {};
  for (const Port port : chip_.ports()) {
    // A BPDU that was on its way may be stored after its link has gone down.
    if (state_of(thread, port) == State::disabled) continue;
    const Heard heard = thread.read(heard_, port.value());
    PriorityVector way = heard.bpdu.offer;
    way.cost += std::min(bridge_.of(port).stp_cost, UINT32_MAX - way.cost);
    if (tick.now >= heard.expires || way.bridge == id_ || std::pair{way, id_of(port)} >= best)
      continue;
    best = {way, id_of(port)};
    by_root_port = heard;
    tree.root_port = port;
  }
  tree.root = best.first.root;
  tree.cost = best.first.cost;
  tick.bpdu = {.offer = {.root = tree.root, .cost = tree.cost, .bridge = id_},
               .timers = own_timers_};
  tick.sends = before != std::tuple{tree.root, tree.cost, tree.root_port};
  tick.has_changed = std::get<Port>(before) != Port{} && std::get<Port>(before) != tree.root_port;

  if (tree.root_port == Port{}) {
    tick.bpdu.topology_change = tick.now < tree.changing_until;
    tick.sends |= tick.now >= tree.next_hello;
    if (tick.sends) tree.next_hello = tick.now + as_duration(own_timers_.hello_time);
    return tick;
  }
  const Bpdu& received = by_root_port.bpdu;
  const Duration max_age = as_duration(received.timers.max_age);
  const Duration age = max_age - (by_root_port.expires - tick.now) + (max_age / hops_in_max_age);
  tick.bpdu.message_age = as_ticks(std::min(age, max_age));
  tick.bpdu.timers = received.timers;
  tick.bpdu.topology_change = received.topology_change;
  tick.sends |= by_root_port.is_new;
  if (by_root_port.is_new && received.acknowledges_notice) tree.next_notice = Time::max();
  return tick;
}

void SpanningTree::update_port(Thread& thread, Port port, Tick& tick) {
  Bpdu own = tick.bpdu;
  own.offer.port = id_of(port);
  Role role = Role::root;
  const Heard heard = thread.update(heard_, port.value(), [&](Heard& shared) {
    const Heard before = shared;
    if (port != tick.tree.root_port)
      role = tick.now >= shared.expires || own.offer < shared.bpdu.offer ? Role::designated
                                                                         : Role::alternate;
    shared.is_new = shared.has_notice = false;
    if (role == Role::designated) shared = {};
    return before;
  });

  const Duration forward_delay = as_duration(own.timers.forward_delay);
  const auto [before, after] = thread.update(ports_, port.value(), [&](PortStatus& status) {
    const State old = status.state;
    if (old == State::disabled) return std::pair{old, old};
    const bool is_due = old == State::blocking || tick.now - status.since >= forward_delay;
    if (role == Role::alternate) {
      status.state = State::blocking;
    } else if (old != State::forwarding && is_due) {
      status = {.since = tick.now, .state = static_cast<State>(static_cast<int>(old) + 1)};
    }
    status.role = role;
    return std::pair{old, status.state};
  });
  if (after == State::disabled) return;
  if (before != after &&
      (after == State::forwarding || (after == State::blocking && before >= State::learning))) {
    tick.has_changed = true;
    thread.log(fmt::format("port {}: the spanning tree has it {}", port.value(),
                           after == State::forwarding ? "forwarding" : "blocking"));
  }
  if (role != Role::designated) return;
  tick.has_changed |= heard.has_notice;
  own.acknowledges_notice = heard.has_notice;
  // A worse offer is answered at once, and a port that has just come up announces itself.
  if (tick.sends || heard.is_new || heard.has_notice || before == State::blocking)
    thread.emit(port, own.frame(mac_));
}

// While the root says that the topology is changing, no station is kept for longer than the forward
// delay.
void SpanningTree::spread_change(Thread& thread, Tick& tick) {
  Tree& tree = tick.tree;
  const Bpdu::Timers& timers = tick.bpdu.timers;
  if (tree.root_port == Port{}) {
    if (tick.has_changed || tree.next_notice != Time::max())
      tree.changing_until =
          tick.now + as_duration(timers.max_age) + as_duration(timers.forward_delay);
    tree.next_notice = Time::max();
  } else if (tick.has_changed || tick.now >= tree.next_notice) {
    thread.emit(tree.root_port, Bpdu{.is_notice = true}.frame(mac_));
    tree.next_notice = tick.now + as_duration(own_timers_.hello_time);
  }
  if (tick.has_changed || (tick.bpdu.topology_change && tick.now >= tree.next_forgetting)) {
    forget_stations_(thread);
    tree.next_forgetting = tick.now + as_duration(timers.forward_delay);
  }
}

}  // namespace triode

// A thread that goes on through a burst does what a thread for each packet would.
#include <random>

#include "tests/support/twin_switches.hpp"

namespace triode::test {
namespace {

// Its checks of the outer headers run once for a burst, and each payload's first byte says what to
// do.
class Obedient final : public Program {
 public:
  explicit Obedient(Chip& chip) : orders_{chip.counter("orders")} {}

  Verdict on_packet(PacketThread& thread) override {
    ++threads;
    const auto view = DatagramView::parse(thread.head());
    if (!view) return drop("not_udp");
    if (const auto fault = fault_in(thread, *view)) return drop(*fault);
    const std::size_t mixed = view->ip.source().octets[3] + view->udp.source_port() +
                              view->payload_size() + view->ip.time_to_live();
    const Port out{1 + (mixed % 3)};
    thread.local(100);
    return thread.for_burst(Alike::datagram,
                            [&] { return obey(thread, view->udp.payload().front(), out); });
  }

  std::size_t threads = 0;

 private:
  Verdict obey(PacketThread& thread, std::uint8_t order, Port out) const {
    thread.count(orders_);
    thread.local(600);  // two of these would not fit
    if (order % 3 == 0) multicast(thread, order);
    if (order % 7 == 0) thread.emit(Port{1}, thread.copy());
    if (order % 11 == 0) thread.grow(thread.size(), counting(order));
    if (order % 13 == 0) multicast(thread, order + 1U);
    if (order == 21) throw std::runtime_error{"as ordered"};
    if (order >= 30) overspend(thread, order);
    if (order % 5 == 0) return drop("as_ordered");
    return order % 4 == 1 ? forward(out) : consume();
  }

  static void multicast(PacketThread& thread, unsigned order) {
    const auto host = [](std::uint8_t number) {
      const Ipv4Address ip{{10, 0, 0, number}};
      return Endpoint{.mac = MacAddress::derived_from(ip), .ip = ip, .udp_port = 12'000};
    };
    const std::array recipients{Recipient{Port{1}, host(the_switch)}, Recipient{Port{2}, host(8)},
                                Recipient{Port{order == 9 ? 7 : 2}, host(9), {}, order != 12}};
    thread.multicast(std::span{recipients}.first(order == 6 ? 2 : 3),
                     {.from = host(7),
                      .ecn = order == 18 ? Ecn::congestion : Ecn::capable_1,
                      .payload = thread.part(udp_payload_offset, order == 24 ? 3 : 4)});
  }

  // Some orders stay just within the budget. Catching the failure saves no packet.
  void overspend(PacketThread& thread, unsigned order) const try {
    for (unsigned i = 0; i < order - 20; ++i) thread.count(orders_);
  } catch (const std::runtime_error&) {
    if (order % 2 == 0) throw;
  }

  Counter orders_;
};

void send_random_burst(TwinSwitches& twins, std::mt19937& random) {
  const auto below = [&](unsigned end) { return static_cast<std::uint8_t>(random() % end); };
  const Port port{1 + below(3)};
  const std::size_t size = below(2) == 0 ? 8 : 300;
  Packets payloads(1 + below(80), counting(size));
  for (Octets& payload : payloads) {
    payload[0] = below(2) == 0 ? 3 : below(44);
    payload[1] = below(256);
  }
  if (below(2) == 0) {
    if (below(2) == 0) payloads.back().resize(5);
    twins.receive_merged(port, 1, the_switch, payloads);
    return;
  }
  const Sum sum = std::array{Sum::unfinished, Sum::none, Sum::right}.at(below(3));
  Packets packets;
  for (const Octets& payload : payloads) {
    Octets& packet =
        packets.emplace_back(udp_frame(below(16) == 0 ? 2 : 1, the_switch, payload, sum));
    if (below(12) == 0)
      packet[below(udp_payload_offset + 4)] ^= static_cast<std::uint8_t>(1U << below(8));
    if (below(40) == 0) packet.pop_back();
  }
  twins.receive(port, packets);
}

TEST_CASE("bursts give the frames, counters and drops of single threads") {
  for (unsigned seed = 1; seed <= 20; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    TwinSwitches twins{3, {.limits = {.xtxns = 20}}};
    const Obedient& in_bursts = twins.bursts.core.load<Obedient>();
    const Obedient& singly = twins.singles.core.load<Obedient>();
    for (int batch = 0; batch < 30; ++batch) {
      for (auto left = 1 + (random() % 3); left > 0; --left) send_random_burst(twins, random);
      twins.end_batch();
      twins.require_same_frames();
      twins.require_same_state();
    }
    CHECK(singly.threads == twins.singles.core.ledger().frames_in);
    CHECK(2 * in_bursts.threads < singly.threads);
    CHECK(twins.bursts.ports[1].merged_datagrams > 0);
    CHECK(twins.singles.ports[1].merged_datagrams == 0);
    CHECK(twins.bursts.core.ledger().dropped.of("xtxn_budget") > 0);
  }
}

TEST_CASE("the bridge forwards bursts as it does single frames") {
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): so that it repeats
  const auto host = [&] {
    return static_cast<std::uint8_t>(random() % 5 == 0 ? everybody : 1 + (random() % 4));
  };
  TwinSwitches twins{3};
  twins.for_both([](Twin& twin) { twin.core.load<BridgeAlone>(); });
  for (int batch = 0; batch < 300; ++batch) {
    Packets packets;
    for (int run = 0; run < 3; ++run) {
      const std::uint8_t from = host();
      const std::uint8_t to = host();
      for (auto left = random() % 6; left > 0; --left)
        packets.push_back(ethernet(from, to, 0x88B5, counting(random() % 60),
                                   random() % 4 == 0 ? vlan_tag(5) : Octets{}));
    }
    twins.receive(Port{1 + (random() % 3)}, packets);
    twins.end_batch();
    twins.require_same_frames();
    twins.require_same_state();
  }
}

// The threads that a batch of ten like packets takes, once the program has asked for bursts.
std::size_t threads_for_a_burst(const SwitchSettings& settings) {
  BenchSwitch box{2, settings};
  std::size_t threads = 0;
  box.run([&](PacketThread& thread) {
    ++threads;
    return thread.for_burst(Alike::ethernet, [] { return forward(Port{2}); });
  });
  const Octets packet = udp_frame(1, 2, counting(20));
  box.receive(1, packet);
  box.clock.run_for(1ms);
  for (int i = 0; i < 10; ++i) box.core.ingress().receive(Port{1}, box.frames.frame(packet));
  box.core.ingress().end_batch();
  box.clock.run_for(1ms);
  CHECK(box.take(2) == Packets(11, packet));
  return threads - 1;
}

TEST_CASE("chip timing, shuffling and tracing see a thread for each packet") {
  struct Silent final : Tracer {
    void record(Time /*time*/, ThreadId /*thread*/, const TraceEvent& /*event*/,
                std::span<const TraceNote> /*notes*/) override {}
  } tracer;
  CHECK(threads_for_a_burst({}) == 1);
  CHECK(threads_for_a_burst({.timing = Timing::chip}) == 10);
  CHECK(threads_for_a_burst({.shuffle = 1}) == 10);
  CHECK(threads_for_a_burst({.tracer = &tracer}) == 10);
}

TEST_CASE("frames that a port sends straight back wait their turn") {
  BenchSwitch box{1};
  std::vector<std::size_t> sizes;
  CallbackPort mirror{[&](const Octets& frame) {
    sizes.push_back(frame.size());
    if (frame.size() == 100) box.receive(1, counting(101));
  }};
  box.core.attach(Port{2}, mirror);
  box.run([](PacketThread& thread) {
    return thread.for_burst(Alike::ethernet, [&] {
      if (thread.size() == 100) thread.emit(Port{2}, counting(60));
      return forward(Port{2});
    });
  });
  for (int i = 0; i < 200; ++i)
    box.core.ingress().receive(Port{1}, box.frames.frame(counting(100)));
  box.core.ingress().end_batch();
  CHECK(box.core.ledger().forwarded == 400);
  CHECK(std::ranges::search(sizes, std::array{100U, 101U}).empty());
}

TEST_CASE("a view of an edited packet outlasts the frames that are made from it") {
  BenchSwitch box{2};
  box.run([](PacketThread& thread) {
    thread.edit_head()[0] = 9;
    std::array<std::uint8_t, 2> spare{};
    const Bytes start = thread.view_packet(0, spare);
    thread.emit(Port{2}, thread.copy());
    thread.emit(Port{2}, thread.frames().frame(Octets{7, 7}, {}));
    thread.emit(Port{1}, start);
    return consume();
  });
  box.receive(1, {1, 2, 3});
  CHECK(box.take(1) == Packets{{9, 2}});
}

TEST_CASE("a lone packet and its multicast leave with their batch") {
  TwinSwitches twins{3};
  twins.for_both([](Twin& twin) { twin.core.load<Obedient>(); });
  for (int i = 0; i < 3; ++i) {
    twins.receive(Port{1}, {udp_frame(1, the_switch, {3, 0, 0, 0}, Sum::none)});
    twins.end_batch();
    CHECK(twins.bursts.ports[1].sent.size() == 2);
    twins.require_same_frames();
  }
}

}  // namespace
}  // namespace triode::test

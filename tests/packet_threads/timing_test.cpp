// Chip timing, against arithmetic done by hand. At the default 1.2 GHz, six cycles are 5 ns.
#include <set>

#include "tests/support/bench_switch.hpp"
#include "tests/support/check.hpp"

namespace triode::test {
namespace {

using Line = std::array<std::uint8_t, 64>;

struct TimedSwitch : BenchSwitch {
  explicit TimedSwitch(SwitchSettings settings = {})
      : BenchSwitch{1, chip_timed(std::move(settings))} {}

  static SwitchSettings chip_timed(SwitchSettings settings) {
    settings.timing = Timing::chip;
    return settings;
  }

  // Gives `count` packets to `act` all at once, and returns when the last one was done.
  Duration time_for(std::size_t count, const std::function<void(PacketThread&, std::size_t)>& act,
                    std::size_t size = 0) {
    std::size_t started = 0;
    Time last_end;
    run([&](PacketThread& thread) {
      act(thread, started++);
      last_end = thread.now();
      return consume();
    });
    for (std::size_t i = 0; i < count; ++i) receive(1, counting(size));
    clock.run_for(1s);
    REQUIRE(core.ledger().consumed == count);
    return last_end.time_since_epoch();
  }

  [[nodiscard]] ChipUsage usage() const { return core.timing()->usage(); }
};

TEST_CASE("one thread's latency is the sum of its cycles and its memories' latencies") {
  TimedSwitch box;
  const auto near = box.chip().array<std::uint64_t>("near", 1);
  const auto far = box.chip().array<Line>("far", 1, Placement::off_chip);
  const Duration latency = box.time_for(
      1,
      [&](PacketThread& thread, std::size_t) {
        thread.charge(Cycles{100});
        thread.read(near, 0);                       // 1 cycle to issue, 1 of the engine, 70 ns
        thread.read(far, 0);                        // 1 + 8 cycles, 350 ns
        thread.read_packet(192, thread.local(64));  // 1 + 8 cycles, 70 ns
      },
      1000);
  CHECK(latency == 100ns + 490ns);  // 120 cycles
  CHECK(box.core.timing()->latencies().mean() == latency);
  CHECK(box.xtxns() == 3);
}

TEST_CASE("fractions of a nanosecond add up, and are not rounded at each XTXN") {
  TimedSwitch box;
  const auto memory = box.chip().array<int>("memory", 1);
  const Duration latency = box.time_for(1, [&](PacketThread& thread, std::size_t) {
    for (int i = 0; i < 300; ++i) thread.read(memory, 0);
  });
  CHECK(latency == 500ns + (300 * 70ns));  // 600 cycles
}

TEST_CASE("a table that does not fit on the chip lies off it") {
  TimedSwitch box{{.on_chip_memory = ByteSize{100}}};
  const auto first = box.chip().array<std::uint64_t>("first", 10);
  const auto second = box.chip().array<std::uint64_t>("second", 10);
  const auto third = box.chip().array<std::uint64_t>("third", 2);
  const Duration latency = box.time_for(1, [&](PacketThread& thread, std::size_t) {
    for (const auto& table : {first, second, third}) thread.read(table, 0);
  });
  CHECK(latency == 5ns + 70ns + 350ns + 70ns);
}

TEST_CASE("when the pool is the limit, throughput is threads over latency (Little's law)") {
  // Each packet holds a thread for 6 x 350 ns and 12 cycles: 2,110 ns. So 40 threads take 100 such
  // rounds for 4,000 packets.
  TimedSwitch box{{.threads = 40}};
  const auto memory = box.chip().array<int>("memory", 40, Placement::off_chip);
  const Duration total = box.time_for(4000, [&](PacketThread& thread, std::size_t packet) {
    for (int i = 0; i < 6; ++i) thread.read(memory, packet % 40);
  });
  CHECK(total.count() == doctest::Approx(100 * 2110).epsilon(0.0001));
  CHECK(box.usage().mean_threads == doctest::Approx(40).epsilon(0.0001));
  CHECK(box.usage().peak_threads == 40);
  CHECK(box.usage().peak_waiting_packets == 3960);

  // They all came at once, so the packets of round n waited n rounds in all.
  const LatencyHistogram& latencies = box.core.timing()->latencies();
  CHECK(present(latencies.mean()).count() == doctest::Approx(50.5 * 2110).epsilon(0.001));
  CHECK(present(latencies.percentile(0.5)).count() == doctest::Approx(50 * 2110).epsilon(0.01));
  CHECK(present(latencies.percentile(0.99)).count() == doctest::Approx(99 * 2110).epsilon(0.01));
}

TEST_CASE("one hot address runs at the speed of one engine, and twelve at that of twelve") {
  // 64 bytes take an engine 8 cycles. The first XTXN is issued after 1 cycle, and the last reply
  // comes 70 ns after the engine is done.
  for (const std::size_t addresses : {1U, 12U}) {
    TimedSwitch box;
    const auto lines = box.chip().array<Line>("lines", addresses);
    const Duration total = box.time_for(14'400, [&](PacketThread& thread, std::size_t packet) {
      thread.update(lines, packet % addresses, [](Line& line) { ++line[0]; });
    });
    const Duration busy = addresses == 1 ? 96us : 8us;
    CHECK(abs(total - (busy + 71ns)) <= busy / 10'000 + 1ns);  // 8 cycles round to 6,667 ps
    const double share = std::chrono::duration<double>{busy} / (busy + 71ns);
    CHECK(box.usage().rmw_engines.busiest_share == doctest::Approx(share).epsilon(0.001));
    CHECK(box.usage().rmw_engines.mean_share ==
          doctest::Approx(share * static_cast<double>(addresses) / 12).epsilon(0.001));
  }
}

TEST_CASE("threads of one processing engine take turns to compute") {
  TimedSwitch box{{.speeds = {.processing_engines = 4}}};
  CHECK(box.time_for(12, [](PacketThread& thread, std::size_t) { thread.charge(Cycles{1200}); }) ==
        3us);
  CHECK(box.usage().processing_engines.mean_share == doctest::Approx(1));
}

TEST_CASE("an asynchronous XTXN parks no thread, until too many are outstanding") {
  for (const auto& [count, latency] : {std::pair{8U, 0us}, {9U, 1us}, {17U, 2us}}) {
    BenchSwitch box{1, xtxns_taking(1us)};
    const Counter counter = box.chip().counter("counter");
    box.run([&, count = count](PacketThread& thread) {
      for (unsigned i = 0; i < count; ++i) thread.count(counter);
      return consume();
    });
    box.receive(1, {});
    CHECK(box.counted("counter") == 0);
    box.clock.run_for(1ms);
    CHECK(box.core.timing()->latencies().mean() == latency);
    CHECK(box.counted("counter") == count);
  }
}

TEST_CASE("under any seed, a thread reads what it has added") {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    BenchSwitch box{1, {.shuffle = seed}};
    const auto memory = box.chip().array<int>("memory", 1);
    int read = 0;
    box.run([&](PacketThread& thread) {
      for (int i = 0; i < 20; ++i) thread.add(memory, 0, 1);
      read = thread.read(memory, 0);
      return consume();
    });
    box.receive(1, {});
    box.clock.run_for(1ms);
    REQUIRE(read == 20);
  }
}

TEST_CASE("a packet may miss what an earlier one added, though both had one hardware thread") {
  std::set<int> seen;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    BenchSwitch box{1, {.threads = 1, .shuffle = seed}};
    const auto memory = box.chip().array<int>("memory", 1);
    box.run([&](PacketThread& thread) {
      if (thread.size() == 0) thread.add(memory, 0, 1);
      if (thread.size() == 1) seen.insert(thread.read(memory, 0));
      return consume();
    });
    box.receive(1, {});
    box.receive(1, {0});
    box.clock.run_for(1ms);
  }
  CHECK(seen == std::set{0, 1});
}

// The order in which four packets' XTXNs take effect.
std::vector<std::size_t> order_under(std::uint64_t seed) {
  BenchSwitch box{1, {.shuffle = seed}};
  const auto memory = box.chip().array<int>("memory", 1);
  std::vector<std::size_t> order;
  box.run([&](PacketThread& thread) {
    thread.read(memory, 0);
    order.push_back(thread.size());
    return consume();
  });
  for (std::size_t size = 0; size < 4; ++size) box.receive(1, counting(size));
  box.clock.run_for(999ns);
  REQUIRE(order.size() == 4);
  return order;
}

TEST_CASE("shuffling reaches every order within a microsecond, and a seed repeats its own") {
  std::set<std::vector<std::size_t>> orders;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    REQUIRE(order_under(seed) == order_under(seed));
    orders.insert(order_under(seed));
  }
  CHECK(orders.size() == 24);
}

}  // namespace
}  // namespace triode::test

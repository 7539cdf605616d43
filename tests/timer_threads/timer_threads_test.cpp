#include "tests/support/bench_switch.hpp"
#include "tests/support/check.hpp"

namespace triode::test {
namespace {

using Visits = std::vector<std::pair<Duration, std::size_t>>;

struct SweptTable {
  SweptTable() {
    box.chip().sweep(table, {.period = 9ms, .threads = 3},
                     [this](Thread& thread, std::size_t slot) {
                       visits.emplace_back(thread.now().time_since_epoch(), slot);
                     });
  }

  void insert(int key) {
    box.chip().control([&](Thread& thread) { thread.insert(table, key, 0); });
  }

  BenchSwitch box{1};
  HashTable<int, int> table = box.chip().hash_table<int, int>("table", 5);
  Visits visits;
};

TEST_CASE("staggered threads each sweep their share, once a period") {
  SweptTable swept;
  swept.insert(1);
  swept.box.clock.run_for(12ms);
  CHECK(swept.visits ==
        Visits{{3ms, 0}, {3ms, 3}, {6ms, 1}, {6ms, 4}, {9ms, 2}, {12ms, 0}, {12ms, 3}});
}

TEST_CASE("a sweep sleeps while its table is empty, and wakes in phase") {
  SweptTable swept;
  CHECK_FALSE(swept.box.clock.next_alarm());
  swept.box.clock.run_for(904ms);
  swept.insert(1);
  swept.box.clock.run_for(5ms);
  swept.box.chip().control([&](Thread& thread) { thread.erase(swept.table, 1); });
  swept.box.clock.run_for(1s);
  CHECK(swept.visits == Visits{{906ms, 1}, {906ms, 4}, {909ms, 2}});
  CHECK_FALSE(swept.box.clock.next_alarm());
  CHECK(swept.box.core.timer_counters().skipped_ticks == 0);
}

TEST_CASE("a timer thread sends with no packet arriving") {
  BenchSwitch box{2};
  box.chip().every(1s, [](Thread& thread) {
    thread.emit(Destination::all(), thread.frames().frame(counting(60)));
  });
  box.clock.run_for(3s);
  CHECK(box.take(1).size() == 3);
  CHECK(box.take(2).size() == 3);
}

TEST_CASE("missed ticks are counted, and a late tick is not followed at once") {
  BenchSwitch box{1};
  std::vector<Duration> ticks;
  box.chip().every(10ms, [&](Thread& thread) { ticks.push_back(thread.now().time_since_epoch()); });
  box.clock.jump_to(Time{49ms});
  box.clock.run_until(Time{70ms});
  CHECK(ticks == std::vector<Duration>{49ms, 60ms, 70ms});
  CHECK(box.core.timer_counters().skipped_ticks == 4);
}

TEST_CASE("a timer thread that is still busy skips its tick") {
  BenchSwitch box{1, xtxns_taking(1us)};
  const auto memory = box.chip().array<int>("memory", 1);
  box.chip().every(10us, [&](Thread& thread) {
    for (int i = 0; i < 15; ++i) thread.read(memory, 0);
  });
  box.clock.run_for(100us);
  CHECK(box.core.timer_counters().ticks == 5);
  CHECK(box.core.timer_counters().skipped_ticks == 5);
}

TEST_CASE("a timer gets a thread ahead of waiting packets") {
  BenchSwitch box{2, xtxns_taking(1us, {.threads = 1})};
  box.core.load<Bridge>(BridgeSettings{});
  std::optional<std::uint64_t> still_waiting;
  box.chip().every(100us,
                   [&](Thread& /*thread*/) { still_waiting = box.core.ledger().in_flight(); });
  for (int i = 0; i < 1000; ++i) box.receive(1, ethernet(1, 2, 0x88B5, {}));
  box.clock.run_for(110us);
  CHECK(present(still_waiting) > 900);
}

TEST_CASE("an exception ends one tick, not the timer") {
  BenchSwitch box{1};
  box.chip().every(1s, [](Thread& /*thread*/) { throw std::runtime_error{"on purpose"}; });
  box.clock.run_for(3s);
  CHECK(box.core.timer_counters().failed_ticks.of("program_exception") == 3);
  CHECK_THROWS_AS(box.chip().every(999ns, {}), std::invalid_argument);
}

TEST_CASE("a tick has a budget, and a sweep has one for each slot") {
  BenchSwitch box{1, {.limits = {.xtxns = 2}}};
  const auto cells = box.chip().array<int>("cells", 100);
  box.chip().control([&](Thread& thread) { thread.write(cells, 0, 1); });
  box.chip().sweep(cells, {.period = 1s}, [&](Thread& thread, std::size_t slot) {
    thread.local(1000);
    thread.write(cells, slot, thread.read(cells, slot) + 1);
  });
  box.chip().every(1s, [&](Thread& thread) {
    for (;;) thread.scan(cells, [&](std::size_t slot) { thread.read(cells, slot); });
  });
  box.clock.run_for(3s);
  CHECK(cells.inspect(99) == 3);
  CHECK(box.core.timer_counters().failed_ticks.of("xtxn_budget") == 3);
  CHECK(box.core.timer_counters().failed_ticks.total() == 3);
}

}  // namespace
}  // namespace triode::test

#include "tests/support/bench_switch.hpp"
#include "tests/support/check.hpp"

namespace triode::test {
namespace {

template <class Action>
void check_refused(const Action& action, const std::string& words) {
  check_mentions(error_from<std::invalid_argument>(action), words);
}

TEST_CASE("an unsound table or sweep is refused, by its name") {
  BenchSwitch box{1};
  Chip& chip = box.chip();
  const auto table = chip.array<int>("taken", 1);
  chip.sweep(table, {.period = 1s}, [](Thread&, std::size_t) {});
  check_refused([&] { return chip.hash_table<int, int>("taken", 1); }, "'taken' already");
  check_refused([&] { return chip.counter("taken"); }, "'taken' already");
  check_refused([&] { return chip.counter(""); }, "1 to 128 bytes");
  check_refused([&] { return chip.array<int>("empty", 0); }, "'empty' has no slots");
  check_refused([&] { return chip.array<int>("vast", SIZE_MAX / 2); }, "at most 4 GiB");
  check_refused([&] { chip.sweep(table, {.period = 1s}, {}); }, "'taken' has a sweep already");
}

TEST_CASE("one name is one counter") {
  BenchSwitch box{1};
  box.chip().control([&](Thread& thread) {
    thread.count(box.chip().counter("events"));
    thread.count(box.chip().counter("events"), 10);
  });
  CHECK(box.counted("events") == 11);
}

TEST_CASE("a section that closes stops its timers, and frees its names and its room") {
  BenchSwitch box{1, {.on_chip_memory = ByteSize{400}}};
  int ticks = 0;
  for (int round = 1; round <= 2; ++round) {
    {
      Chip section = box.chip().section("part");
      section.array<int>("cells", 100);
      section.every(1s, [&](Thread&) { ++ticks; });
      CHECK(box.core.registry().tables().at("part.cells")->site().memory == Store::Memory::on_chip);
      box.clock.run_for(1s);
    }
    box.clock.run_for(10s);
    CHECK(ticks == round);
    CHECK(box.core.registry().tables().empty());
  }
}

TEST_CASE("what is retired lasts until the threads that were running have ended") {
  BenchSwitch box{1, xtxns_taking(1us)};
  const auto memory = box.chip().array<int>("memory", 1);
  box.run([&](PacketThread& thread) {
    for (std::size_t i = 0; i < thread.size(); ++i) thread.read(memory, 0);
    return consume();
  });
  box.receive(1, counting(2));
  auto part = std::make_shared<int>();
  const std::weak_ptr<int> witness = part;
  box.chip().retire(std::exchange(part, nullptr));
  box.receive(1, counting(100));
  box.clock.run_for(1us);
  CHECK_FALSE(witness.expired());
  box.clock.run_for(1us);
  CHECK(witness.expired());
}

}  // namespace
}  // namespace triode::test

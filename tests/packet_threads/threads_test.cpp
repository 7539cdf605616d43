#include "tests/support/bench_switch.hpp"
#include "tests/support/check.hpp"

namespace triode::test {
namespace {

// A packet's first byte is its name, and its second the number of XTXNs that it takes.
class Dawdler : public Program {
 public:
  explicit Dawdler(Chip& chip) : memory_{chip.array<int>("memory", 1)} {}

  Verdict on_packet(PacketThread& thread) override {
    for (std::uint8_t i = 0; i < thread.head()[1]; ++i) thread.read(memory_, 0);
    return thread.head()[0] == 0 ? drop("unwanted") : forward(Port{3});
  }

 private:
  SharedArray<int> memory_;
};

class DawdlerWithFlowsByName final : public Dawdler {
 public:
  using Dawdler::Dawdler;

  [[nodiscard]] Flow flow_of(Port /*port*/, const Frame& frame) const override {
    return Flow{frame.to_vector().at(0)};
  }
};

Octets names(const Packets& frames) {
  Octets first_bytes(frames.size());
  std::ranges::transform(frames, first_bytes.begin(), [](const Octets& frame) { return frame[0]; });
  return first_bytes;
}

TEST_CASE("with fast timing one thread serves every packet") {
  BenchSwitch box{3};
  box.core.load<Dawdler>();
  for (int i = 0; i < 100; ++i) box.receive(1, {1, 5});
  CHECK(box.take(3).size() == 100);
  CHECK(box.core.threads_made() == 1);
}

TEST_CASE("a flow keeps its order, a drop stalls nothing, and other flows overtake") {
  BenchSwitch box{3, xtxns_taking(1us)};
  box.core.load<Dawdler>();
  for (const Octets& packet : {Octets{1, 9}, {0, 5}, {2, 0}, {3, 2}}) box.receive(1, packet);
  box.receive(2, {4, 3});
  CHECK(box.core.ledger().in_flight() == 5);
  box.clock.run_for(9us);
  CHECK(names(box.take(3)) == Octets{4, 1, 2, 3});
  CHECK(box.dropped("unwanted") == 1);
  CHECK(box.core.ledger().in_flight() == 0);
}

TEST_CASE("a program may define its own flows") {
  BenchSwitch box{3, xtxns_taking(1us)};
  box.core.load<DawdlerWithFlowsByName>();
  for (const Octets& packet : {Octets{1, 9}, {2, 5}, {1, 0}, {}}) box.receive(1, packet);
  box.clock.run_for(9us);
  CHECK(box.take(3) == Packets{{2, 5}, {1, 9}, {1, 0}});
  CHECK(box.dropped("program_exception") == 1);  // the empty frame has no name
}

TEST_CASE("when no thread is free packets wait, and past the queue's bound they are dropped") {
  BenchSwitch box{3, xtxns_taking(1us, {.threads = 2, .dispatch = {.waiting_packets = 3}})};
  box.core.load<Dawdler>();
  for (std::uint8_t name = 1; name <= 7; ++name) box.receive(1, {name, 1});
  CHECK(box.dropped("no_thread") == 2);
  for (const Octets& wave : {Octets{1, 2}, {3, 4}, {5}}) {
    box.clock.run_for(1us);
    CHECK(names(box.take(3)) == wave);
  }
  CHECK(box.core.threads_made() == 2);
}

TEST_CASE("the reorder engine holds only so many packets behind a slow one") {
  BenchSwitch box{3, xtxns_taking(1us, {.dispatch = {.waiting_packets = 1, .held_packets = 2}})};
  box.core.load<Dawdler>();
  box.receive(1, {1, 1});
  for (std::uint8_t name = 2; name <= 5; ++name) box.receive(1, {name, 0});
  box.clock.run_for(1us);
  CHECK(names(box.take(3)) == Octets{1, 2, 3, 4});
  CHECK(box.dropped("no_thread") == 1);
}

TEST_CASE("each XTXN is atomic, and nothing longer is") {
  BenchSwitch box{1, xtxns_taking(1us)};
  const auto counts = box.chip().array<int>("counts", 2);
  box.run([&](PacketThread& thread) {
    thread.write(counts, 0, thread.read(counts, 0) + 1);
    thread.fetch_add(counts, 1, 1);
    return consume();
  });
  for (int i = 0; i < 10; ++i) box.receive(1, {});
  box.clock.run_for(3us);
  CHECK(counts.inspect(0) == 1);
  CHECK(counts.inspect(1) == 10);
}

TEST_CASE("a look-up keeps a hash entry from ageing, and a peek does not") {
  BenchSwitch box{1};
  const auto table = box.chip().hash_table<int, int>("table", 2);
  box.run([&](PacketThread& thread) {
    const auto sweep = [&] { thread.scan(table, [&](auto slot) { thread.age(table, slot); }); };
    thread.insert(table, 1, 10);
    thread.insert(table, 2, 20);
    CHECK_FALSE(thread.insert(table, 3, 30));
    CHECK_FALSE(thread.fetch_add(table, 3, 1));
    sweep();
    CHECK(thread.look_up(table, 1) == 10);
    CHECK(thread.peek(table, 2) == 20);
    sweep();
    CHECK_FALSE(thread.look_up(table, 2));
    CHECK(thread.erase(table, 1));
    return consume();
  });
  box.receive(1, {});
  CHECK(box.core.ledger().consumed == 1);
  CHECK(box.core.registry().tables().at("table")->in_use() == 0);
}

TEST_CASE("destroying a switch unwinds its parked threads, even those that catch everything") {
  const auto witness = std::make_shared<int>();
  {
    BenchSwitch box{1, xtxns_taking(1us)};
    const auto memory = box.chip().array<int>("memory", 1);
    box.run([&](PacketThread& thread) {
      const std::vector on_the_stack{witness};
      try {
        thread.read(memory, 0);
      } catch (...) {
        return drop("interrupted");
      }
      return consume();
    });
    for (int i = 0; i < 3; ++i) box.receive(1, {});
    CHECK(witness.use_count() == 4);
  }
  CHECK(witness.use_count() == 1);
}

TEST_CASE("a thousand switches live in one process") {
  std::deque<BenchSwitch> boxes;
  for (int i = 0; i < 1000; ++i) {
    BenchSwitch& box = boxes.emplace_back(2);
    box.core.load<Bridge>(BridgeSettings{});
    box.receive(1, ethernet(1, 2, 0x88B5, {}));
  }
  CHECK(std::ranges::all_of(boxes, [](const BenchSwitch& box) { return box.sent[2].size() == 1; }));
}

}  // namespace
}  // namespace triode::test

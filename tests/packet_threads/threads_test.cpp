#include "tests/support/bench_switch.hpp"
#include "tests/support/check.hpp"

namespace triode::test {
namespace {

class Scripted final : public Program {
 public:
  using Script = std::function<Verdict(PacketThread&)>;

  Scripted(Chip& /*chip*/, Script script, bool flows_by_first_byte = false)
      : script_{std::move(script)}, flows_by_first_byte_{flows_by_first_byte} {}

  Verdict on_packet(PacketThread& thread) override { return script_(thread); }
  [[nodiscard]] Flow flow_of(Port port, const Frame& frame) const override {
    return flows_by_first_byte_ ? Flow{frame.to_vector().at(0)} : Program::flow_of(port, frame);
  }

 private:
  Script script_;
  bool flows_by_first_byte_;
};

class FixedTiming final : public XtxnTiming {
 public:
  Duration latency(const Xtxn& /*xtxn*/) override {
    ++xtxns;
    return 1us;
  }

  std::size_t xtxns = 0;
};

// A packet's first byte is its name, and its second the number of XTXNs that it takes.
Scripted::Script dawdling(SharedArray<int>& memory) {
  return [&memory](PacketThread& thread) {
    for (std::uint8_t i = 0; i < thread.head()[1]; ++i) thread.read(memory, 0);
    return thread.head()[0] == 0 ? drop("unwanted") : forward(Port{3});
  };
}

Octets names(const Packets& frames) {
  Octets first_bytes(frames.size());
  std::ranges::transform(frames, first_bytes.begin(), [](const Octets& frame) { return frame[0]; });
  return first_bytes;
}

TEST_CASE("a thread has the head, and pays an XTXN for the tail") {
  FixedTiming timing;
  BenchSwitch box{2, {.timing = &timing}};
  std::size_t head = 0;
  Octets whole;
  box.chip.load<Scripted>([&](PacketThread& thread) {
    head = thread.head().size();
    whole.resize(thread.size());
    thread.read_packet(0, whole);
    return consume();
  });
  for (const auto& [size, expected_head, xtxns] : {std::array{225U, 225U, 0U}, {226U, 192U, 1U}}) {
    box.receive(1, counting(size));
    box.clock.run_for(1ms);
    CHECK(head == expected_head);
    CHECK(whole == counting(size));
    CHECK(timing.xtxns == xtxns);
  }
}

TEST_CASE("with fast timing one thread serves every packet") {
  BenchSwitch box{3};
  SharedArray<int> memory{1};
  box.chip.load<Scripted>(dawdling(memory));
  for (int i = 0; i < 100; ++i) box.receive(1, {1, 5});
  CHECK(box.take(3).size() == 100);
  CHECK(box.chip.threads_made() == 1);
}

TEST_CASE("a flow keeps its order, a drop stalls nothing, and other flows overtake") {
  FixedTiming timing;
  SharedArray<int> memory{1};
  BenchSwitch box{3, {.timing = &timing}};
  box.chip.load<Scripted>(dawdling(memory));
  for (const Octets& packet : {Octets{1, 9}, {0, 5}, {2, 0}, {3, 2}}) box.receive(1, packet);
  box.receive(2, {4, 3});
  CHECK(box.chip.ledger().in_flight() == 5);
  box.clock.run_for(9us);
  CHECK(names(box.take(3)) == Octets{4, 1, 2, 3});
  CHECK(box.dropped("unwanted") == 1);
  CHECK(box.chip.ledger().in_flight() == 0);
}

TEST_CASE("a program may define its own flows") {
  FixedTiming timing;
  SharedArray<int> memory{1};
  BenchSwitch box{3, {.timing = &timing}};
  box.chip.load<Scripted>(dawdling(memory), true);
  for (const Octets& packet : {Octets{1, 9}, {2, 5}, {1, 0}}) box.receive(1, packet);
  box.clock.run_for(9us);
  CHECK(box.take(3) == Packets{{2, 5}, {1, 9}, {1, 0}});
}

TEST_CASE("when no thread is free packets wait, and past the queue's bound they are dropped") {
  FixedTiming timing;
  SharedArray<int> memory{1};
  BenchSwitch box{3, {.threads = 2, .dispatch = {.waiting_packets = 3}, .timing = &timing}};
  box.chip.load<Scripted>(dawdling(memory));
  for (std::uint8_t name = 1; name <= 7; ++name) box.receive(1, {name, 1});
  CHECK(box.dropped("no_thread") == 2);
  for (const Octets& wave : {Octets{1, 2}, {3, 4}, {5}}) {
    box.clock.run_for(1us);
    CHECK(names(box.take(3)) == wave);
  }
  CHECK(box.chip.threads_made() == 2);
}

TEST_CASE("the reorder engine holds only so many packets behind a slow one") {
  FixedTiming timing;
  SharedArray<int> memory{1};
  BenchSwitch box{3, {.dispatch = {.waiting_packets = 1, .held_packets = 2}, .timing = &timing}};
  box.chip.load<Scripted>(dawdling(memory));
  box.receive(1, {1, 1});
  for (std::uint8_t name = 2; name <= 5; ++name) box.receive(1, {name, 0});
  box.clock.run_for(1us);
  CHECK(names(box.take(3)) == Octets{1, 2, 3, 4});
  CHECK(box.dropped("no_thread") == 1);
}

TEST_CASE("each XTXN is atomic, and nothing longer is") {
  FixedTiming timing;
  SharedArray<int> counts{2};
  BenchSwitch box{1, {.timing = &timing}};
  box.chip.load<Scripted>([&](PacketThread& thread) {
    thread.write(counts, 0, thread.read(counts, 0) + 1);
    thread.fetch_add(counts, 1, 1);
    return consume();
  });
  for (int i = 0; i < 10; ++i) box.receive(1, {});
  box.clock.run_for(3us);
  CHECK(counts.at(0) == 1);
  CHECK(counts.at(1) == 10);
}

TEST_CASE("a look-up keeps a hash entry from ageing, and a peek does not") {
  HashTable<int, int> table{2};
  BenchSwitch box{1};
  box.chip.load<Scripted>([&](PacketThread& thread) {
    const auto sweep = [&] {
      for (std::size_t slot = 0; slot < table.capacity(); ++slot) thread.age(table, slot);
    };
    thread.insert(table, 1, 10);
    thread.insert(table, 2, 20);
    sweep();
    CHECK(thread.look_up(table, 1) == 10);
    CHECK(thread.peek(table, 2) == 20);
    sweep();
    CHECK_FALSE(thread.look_up(table, 2));
    CHECK(thread.erase(table, 1));
    return consume();
  });
  box.receive(1, {});
  CHECK(box.chip.ledger().consumed == 1);
  CHECK(table.in_use() == 0);
}

TEST_CASE("an exception drops its packet, and the switch goes on") {
  BenchSwitch box{2};
  SharedArray<int> memory{1};
  box.chip.load<Scripted>([&](PacketThread& thread) {
    thread.read(memory, thread.head()[0]);
    return forward(Port{2});
  });
  box.receive(1, {1});
  box.receive(1, {0});
  CHECK(box.dropped("program_exception") == 1);
  CHECK(box.take(2).size() == 1);
}

TEST_CASE("a lack of memory ends the run") {
  BenchSwitch box{1};
  box.chip.load<Scripted>([](PacketThread& /*thread*/) -> Verdict { throw std::bad_alloc{}; });
  CHECK_THROWS_AS(box.receive(1, {}), std::bad_alloc);
}

TEST_CASE("destroying a switch unwinds its parked threads") {
  FixedTiming timing;
  SharedArray<int> memory{1};
  const auto witness = std::make_shared<int>();
  {
    BenchSwitch box{1, {.timing = &timing}};
    box.chip.load<Scripted>([&](PacketThread& thread) {
      const std::vector on_the_stack{witness};
      thread.read(memory, 0);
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
    box.chip.load<Bridge>(BridgeSettings{});
    box.receive(1, ethernet(1, 2, 0x88B5, {}));
  }
  CHECK(std::ranges::all_of(boxes, [](const BenchSwitch& box) { return box.sent[2].size() == 1; }));
}

}  // namespace
}  // namespace triode::test

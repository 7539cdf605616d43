// A program's faults cost it a packet, and never the switch.
#include "tests/support/bench_switch.hpp"
#include "tests/support/check.hpp"

namespace triode::test {
namespace {

// Runs `act` on a packet of `size` bytes under either timing, and returns why it was dropped.
// A packet that follows must pass, and nothing of a dropped one may leave.
template <class Act>
std::string fate_after(const Act& act, std::size_t size = 100) {
  std::vector<std::string> fates;
  for (const Timing timing : {Timing::fast, Timing::chip}) {
    BenchSwitch box{2, {.limits = {.xtxns = 10}, .timing = timing, .is_quiet = true}};
    const auto memory = box.chip().array<int>("memory", 1);
    box.run([&](PacketThread& thread) {
      if (thread.size() == 0) return forward(Port{2});
      thread.emit(Port{2}, counting(60));
      act(thread, memory);
      return forward(Port{2});
    });
    box.receive(1, counting(size));
    box.receive(1, {});
    box.clock.run_for(1ms);

    std::string& fate = fates.emplace_back("forwarded");
    for (const char* reason : {"program_exception", "xtxn_budget", "local_memory"}) {
      if (box.dropped(reason) == 1) fate = reason;
    }
    CHECK(box.take(2).size() == (fate == "forwarded" ? 3 : 1));
  }
  CHECK(fates[0] == fates[1]);
  return fates[0];
}

using Memory = SharedArray<int>;

TEST_CASE("an exception of any kind drops its packet") {
  struct NoException {};
  const std::string dropped = "program_exception";
  CHECK(fate_after([](PacketThread&, const Memory&) { throw std::bad_alloc{}; }) == dropped);
  CHECK(fate_after([](PacketThread&, const Memory&) { throw NoException{}; }) == dropped);
  CHECK(fate_after([](PacketThread& thread, const Memory& memory) { thread.read(memory, 1); }) ==
        dropped);
  CHECK(fate_after([](PacketThread& thread, const Memory& memory) { thread.add(memory, 1, 1); }) ==
        dropped);
  CHECK(fate_after([](PacketThread& thread, const Memory&) { thread.shrink(99, 2); }) == dropped);
  CHECK(fate_after([](PacketThread& thread, const Memory&) {
          Field<std::uint16_t>{99}.set(thread.edit_head(), 1);
        }) == dropped);
  CHECK(fate_after([](PacketThread& thread, const Memory&) {
          thread.grow(0, Octets(max_frame_size));
        }) == dropped);
  CHECK(fate_after([](PacketThread& thread, const Memory&) {
          thread.emit(Port{3}, thread.copy());
        }) == dropped);
}

TEST_CASE("an XTXN within an XTXN is refused") {
  CHECK(fate_after([](PacketThread& thread, const Memory& memory) {
          thread.update(memory, 0, [&](int& value) { value = thread.read(memory, 0); });
        }) == "program_exception");
}

TEST_CASE("a thread may spend its budget of XTXNs, emissions included, and no more") {
  const auto reading = [](int times) {
    return [times](PacketThread& thread, const Memory& memory) {
      for (int i = 0; i < times; ++i) thread.read(memory, 0);
    };
  };
  CHECK(fate_after(reading(9)) == "forwarded");
  CHECK(fate_after(reading(10)) == "xtxn_budget");
  CHECK(fate_after([](PacketThread& thread, const Memory&) {
          for (;;) thread.emit(Port{2}, thread.copy());
        }) == "xtxn_budget");
}

TEST_CASE("catching an overrun does not save the packet") {
  CHECK(fate_after([&](PacketThread& thread, const Memory& memory) {
          CHECK_THROWS([&] {
            for (;;) thread.add(memory, 0, 1);
          }());
        }) == "xtxn_budget");
}

TEST_CASE("a loop that swallows exceptions still ends") {
  std::size_t swallowed = 0;
  const auto swallowing = [&](PacketThread& thread, const Memory& memory) {
    while (swallowed < 100) {
      try {
        thread.read(memory, 0);
      } catch (const std::exception&) {
        ++swallowed;
      }
    }
  };
  CHECK(fate_after(swallowing) == "xtxn_budget");
  CHECK(swallowed == 2);  // once under each timing
}

TEST_CASE("local memory holds the head, what is taken, and what is read from the tail") {
  const auto taking = [](std::size_t bytes) {
    return [bytes](PacketThread& thread, const Memory&) { thread.local(bytes); };
  };
  CHECK(fate_after(taking(1280 - 100)) == "forwarded");
  CHECK(fate_after(taking(1280 - 99)) == "local_memory");
  CHECK(fate_after(taking(SIZE_MAX)) == "local_memory");

  const auto reading = [](std::size_t bytes) {
    return [bytes](PacketThread& thread, const Memory&) {
      Octets buffer(bytes);
      thread.read_packet(192, buffer);
    };
  };
  CHECK(fate_after(reading(1280 - 192), 9000) == "forwarded");
  CHECK(fate_after(reading(1280 - 191), 9000) == "local_memory");
}

TEST_CASE("local memory starts as zeros for each packet, and is each thread's own") {
  BenchSwitch box{1, xtxns_taking(1us, {.threads = 2})};
  const auto memory = box.chip().array<int>("memory", 1);
  box.run([&](PacketThread& thread) {
    std::uint64_t& word = thread.local<std::uint64_t>(1).front();
    word += thread.size();
    thread.read(memory, 0);
    return word == thread.size() ? consume() : drop("clobbered");
  });
  for (std::size_t size = 1; size <= 6; ++size) box.receive(1, counting(size));
  box.clock.run_for(1ms);
  CHECK(box.core.ledger().consumed == 6);
}

TEST_CASE("threads that park within their handlers each keep their own exception") {
  BenchSwitch box{1, xtxns_taking(1us)};
  const auto memory = box.chip().array<int>("memory", 1);
  std::vector<std::string> rethrown;
  box.run([&](PacketThread& thread) {
    try {
      throw std::runtime_error{std::to_string(thread.size())};
    } catch (const std::runtime_error&) {
      thread.read(memory, 0);
      rethrown.push_back(error_from<std::runtime_error>([] { throw; }));
    }
    return consume();
  });
  for (std::size_t size = 1; size <= 3; ++size) box.receive(1, counting(size));
  box.clock.run_for(1ms);
  CHECK(rethrown == std::vector<std::string>{"1", "2", "3"});
}

}  // namespace
}  // namespace triode::test

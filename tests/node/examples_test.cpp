// The example programs, through the TestSwitch that users have.
#include <doctest/doctest.h>

#include "triode/node/testing/test_switch.hpp"

namespace triode::test {
namespace {

using namespace std::chrono_literals;

TestSwitch example(const std::string& name, const TestSwitch::Setup& setup) {
  return TestSwitch{TRIODE_EXAMPLES "/" + name + ".so", setup};
}

FrameBytes datagram_from(std::string_view source, std::size_t size = 100) {
  return udp_frame(endpoint(source, 5000), endpoint("10.0.0.9", 5000), FrameBytes(size));
}

TEST_CASE("rate_guard passes so many frames of a source in each second") {
  TestSwitch guard = example("rate_guard", {.ports = 2, .set = {"program.limit=2"}});
  for (int i = 0; i < 5; ++i) guard.inject(Port{1}, datagram_from("10.0.0.1"));
  CHECK(guard.take_sent().size() == 2);
  guard.advance(1500ms);
  guard.inject(Port{1}, datagram_from("10.0.0.1"));
  const auto sent = guard.take_sent();
  REQUIRE(sent.size() == 1);
  CHECK(sent[0].port == Port{2});
  CHECK(sent[0].time == 1500ms);
  CHECK(sent[0].bytes == datagram_from("10.0.0.1"));
}

TEST_CASE("the stock bridge passes a burst in order") {
  TestSwitch bridge{"bridge", {.ports = 2}};
  const std::vector burst{datagram_from("10.0.0.1", 1), datagram_from("10.0.0.1", 2),
                          datagram_from("10.0.0.1", 3)};
  bridge.inject_burst(Port{1}, burst);
  std::vector<FrameBytes> passed;
  for (const auto& sent : bridge.take_sent()) passed.push_back(sent.bytes);
  CHECK(passed == burst);
}

TEST_CASE("heartbeat finds a death with no packet") {
  TestSwitch beats = example("heartbeat", {.ports = 2});
  beats.advance(150ms);
  beats.inject(Port{1}, beats.take_sent().at(0).bytes);
  CHECK(beats.table("neighbours") == std::map<std::string, std::string>{{"1", "up"}});
  beats.advance(1s);
  CHECK(beats.counter("died") == 1);
  CHECK(beats.table("neighbours").empty());
}

TEST_CASE("heavy_hitters finds a source that passes its threshold, and forgets it") {
  TestSwitch sketch = example("heavy_hitters", {.set = {"program.threshold=10kB"}});
  sketch.inject(Port{1}, datagram_from("10.0.0.2", 1000));
  for (int i = 0; i < 20; ++i) sketch.inject(Port{1}, datagram_from("10.0.0.1", 1000));
  CHECK(sketch.counter("found") == 1);
  sketch.advance(1min);
  CHECK(sketch.counter("forgotten") == 1);
}

TEST_CASE("census races when threads interleave, until it is cured") {
  const auto counts = [](const std::string& cured) {
    TestSwitch census = example("census", {.set = {"program.cured=" + cured}, .shuffle = 1});
    for (int i = 0; i < 50; ++i) census.inject(Port{1}, datagram_from("10.0.0.1"));
    census.advance(1ms);
    return census.counter("sources");
  };
  CHECK(counts("false") > 1);
  CHECK(counts("true") == 1);
}

TEST_CASE("router asks by ARP for a host that it has not heard of") {
  TestSwitch router = example("router", {.ports = 2, .config = R"(
    [[program.interface]]
    port = 1
    address = "10.0.1.254/24"
    [[program.interface]]
    port = 2
    address = "10.0.2.254/24")"});
  Endpoint far = endpoint("10.0.2.5", 9);
  far.mac = endpoint("10.0.1.254", 0).mac;
  router.inject(Port{1}, udp_frame(endpoint("10.0.1.1", 9), far, {}));
  const auto sent = router.take_sent();
  REQUIRE(sent.size() == 1);
  CHECK(sent[0].port == Port{2});
  const auto ethernet = EthernetView::parse(sent[0].bytes);
  const auto arp = ethernet ? ArpView::parse(*ethernet) : std::nullopt;
  CHECK((arp && arp->target_ip() == far.ip));
}

TEST_CASE("switchml adds a resent packet once, and repeats a result from its shadow copy") {
  TestSwitch pool = example("switchml", {.ports = 2, .set = {"switch.address=10.0.0.254"}});
  const auto send = [&](std::uint8_t rank, std::uint8_t use, std::uint8_t value) {
    const FrameBytes payload{rank, 2, 0, 0, 0, 0, 0, use, 0, 0, 0, value};
    pool.inject(Port{rank + 1}, udp_frame(endpoint(rank == 0 ? "10.0.0.1" : "10.0.0.2", 9),
                                          endpoint("10.0.0.254", 48'864), payload));
    std::map<std::uint32_t, int> sums;
    for (const auto& [port, time, bytes] : pool.take_sent()) sums[port.value()] = bytes.back();
    return sums;
  };
  using Sums = std::map<std::uint32_t, int>;
  CHECK(send(0, 0, 3).empty());
  CHECK(send(0, 0, 3).empty());
  CHECK(send(1, 0, 4) == Sums{{1, 7}, {2, 7}});
  CHECK(send(0, 1, 10).empty());
  CHECK(send(1, 0, 4) == Sums{{2, 7}});
  CHECK(send(1, 1, 20) == Sums{{1, 30}, {2, 30}});
  CHECK(pool.dropped("duplicate") == 1);
}

TEST_CASE("a test hears of a fault, and of a mistyped name") {
  struct Thrower final : Program {
    Verdict on_packet(PacketThread& /*thread*/) override { throw std::runtime_error{"as asked"}; }
  };
  auto faulty = TestSwitch::around<Thrower>({});
  CHECK_THROWS_WITH(faulty.inject(Port{1}, datagram_from("10.0.0.1")),
                    doctest::Contains{"as asked"});
  CHECK_THROWS_WITH(faulty.inject(Port{5}, {}), doctest::Contains{"no port 5"});
  CHECK_THROWS_WITH(static_cast<void>(faulty.counter("hits")), doctest::Contains{"no counter"});
  CHECK_THROWS_WITH(TestSwitch::around<Thrower>({.set = {"program.limit=1"}}),
                    doctest::Contains{"unknown key"});
}

TEST_CASE("part() costs an XTXN in the tail, and none in the head") {
  struct Reader final : Program {
    Verdict on_packet(PacketThread& thread) override {
      static_cast<void>(thread.part(0, thread.size()));
      return forward(Port{2});
    }
  };
  const auto latency = [](std::size_t size) {
    auto reader = TestSwitch::around<Reader>({.has_chip_timing = true});
    reader.inject(Port{1}, datagram_from("10.0.0.1", size - 42));
    reader.advance(1ms);
    return reader.take_sent().at(0).time;
  };
  CHECK(latency(200) == 0ns);
  // A cycle to issue it and 119 to move 952 bytes make 100 ns, and the buffer's latency is 70.
  CHECK(latency(192 + 952) == 170ns);
}

}  // namespace
}  // namespace triode::test

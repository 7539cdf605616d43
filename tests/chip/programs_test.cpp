#include "tests/support/bench_switch.hpp"
#include "tests/support/check.hpp"
#include "triode/chip/programs/wire.hpp"

namespace triode::test {
namespace {

using Ports = std::vector<std::size_t>;

struct BridgeBench : BenchSwitch {
  explicit BridgeBench(const BridgeSettings& settings = {}) : BenchSwitch{3} {
    core.load<Bridge>(settings);
  }

  // The ports by which a frame leaves, unchanged.
  Ports pass(std::size_t port, std::uint8_t from, std::uint8_t to, const Octets& tags = {}) {
    const Octets frame = ethernet(from, to, 0x88B5, counting(300), tags);
    receive(port, frame);
    Ports exits;
    for (std::size_t exit = 1; exit <= 3; ++exit) {
      for (const Octets& copy : take(exit)) exits.push_back(copy == frame ? exit : 0);
    }
    return exits;
  }
};

Octets echo(std::uint8_t type, const Octets& data) {
  const auto message = [&](unsigned checksum) {
    return joined({{type, 0}, big_endian(checksum, 2), {1, 2, 3, 4}, data});
  };
  return message(0xFFFFU - ones_complement_sum(message(0)));
}

TEST_CASE("the bridge forgets the stations of a port whose link goes down, and no others") {
  BridgeBench box;
  box.pass(2, 20, everybody);
  box.pass(3, 30, everybody);
  box.core.change_link(Port{2}, false);
  box.pass(2, 20, everybody);  // it was on its way
  CHECK(box.pass(1, 10, 20) == Ports{2, 3});
  CHECK(box.pass(1, 10, 30) == Ports{3});

  box.core.change_link(Port{2}, true);
  box.pass(2, 20, everybody);
  CHECK(box.pass(1, 10, 20) == Ports{2});
}

TEST_CASE("wire joins ports in pairs, and passes anything") {
  BenchSwitch box{5};
  box.core.load<Wire>();
  for (const auto& [from, to] : {std::pair{1U, 2U}, {2U, 1U}, {3U, 4U}, {4U, 3U}}) {
    for (const std::size_t size : {std::size_t{0}, std::size_t{60}, max_frame_size}) {
      box.receive(from, counting(size));
      CHECK(box.take(to) == Packets{counting(size)});
    }
  }
  box.receive(5, counting(60));
  CHECK(box.dropped("no_such_port") == 1);
}

TEST_CASE("a bridge floods until it learns, and follows a station that moves") {
  BridgeBench box;
  CHECK(box.pass(1, 1, 2) == Ports{2, 3});
  CHECK(box.pass(2, 2, 1) == Ports{1});
  CHECK(box.pass(1, 1, 2) == Ports{2});
  CHECK(box.pass(3, 2, everybody) == Ports{1, 2});
  CHECK(box.pass(1, 1, 2) == Ports{3});
  CHECK(box.pass(3, 7, 2).empty());
  CHECK(box.dropped("same_port") == 1);
  CHECK(box.core.ledger().forwarded == 5);
}

TEST_CASE("each VLAN learns on its own") {
  BridgeBench box;
  const Octets stacked = joined({vlan_tag(10, 0x88A8), vlan_tag(5)});
  box.pass(1, 1, everybody);
  box.pass(2, 1, everybody, vlan_tag(10));
  CHECK(box.pass(3, 3, 1) == Ports{1});
  CHECK(box.pass(3, 3, 1, vlan_tag(0xA000)) == Ports{1});  // a priority alone is no VLAN
  CHECK(box.pass(3, 3, 1, vlan_tag(0xA000 + 10)) == Ports{2});
  CHECK(box.pass(3, 3, 1, vlan_tag(11)) == Ports{1, 2});
  CHECK(box.pass(3, 3, 1, stacked) == Ports{1, 2});
}

TEST_CASE("a station is forgotten when it stops sending, however much it is sent") {
  BridgeBench box{{.ageing = 10s}};
  box.pass(2, 2, everybody);
  for (int second = 1; second <= 25; ++second) {
    box.clock.run_for(1s);
    const Ports exits = box.pass(1, 1, 2);
    if (second < 10) CHECK(exits == Ports{2});
    if (second > 20) CHECK(exits == Ports{2, 3});
  }
  CHECK(box.pass(3, 3, 1) == Ports{1});
}

TEST_CASE("a full table floods, and loses nothing") {
  BridgeBench box{{.stations = 1}};
  box.pass(1, 1, everybody);
  CHECK(box.pass(2, 2, 1) == Ports{1});
  CHECK(box.pass(1, 1, 2) == Ports{2, 3});
}

TEST_CASE("a bridge drops runts, false sources and link-local frames by name") {
  BridgeBench box;
  box.receive(1, counting(13));
  box.receive(1, joined({mac_of(2), mac_of(1), vlan_tag(1)}));
  box.pass(1, everybody, 2);
  box.receive(1, joined({{0x01, 0x80, 0xC2, 0, 0, 0x0E}, mac_of(1), {0x88, 0xCC}}));
  CHECK(box.core.ledger().dropped.by_reason() ==
        DropCounts::ByReason{{"runt", 2}, {"bad_source", 1}, {"link_local", 1}});
}

TEST_CASE("the switch answers ARP for its own address, in the asker's VLAN") {
  BridgeBench box;
  const auto arp = [](std::uint8_t operation, std::uint8_t sender, const Octets& target_mac,
                      std::uint8_t target) {
    return joined({{0, 1, 8, 0, 6, 4, 0, operation},
                   mac_of(sender),
                   ip_of(sender),
                   target_mac,
                   ip_of(target)});
  };
  box.receive(1, ethernet(1, everybody, 0x0806, arp(1, 1, Octets(6), the_switch), vlan_tag(7)));
  CHECK(box.take(1) ==
        Packets{ethernet(the_switch, 1, 0x0806, arp(2, the_switch, mac_of(1), 1), vlan_tag(7))});
  CHECK(box.take(2).empty());
  box.receive(1, ethernet(1, everybody, 0x0806, arp(1, 1, Octets(6), 2)));
  CHECK(box.take(1).empty());
  CHECK(box.take(2).size() == 1);
}

TEST_CASE("the switch answers a ping of any size, unless it is corrupt") {
  BridgeBench box;
  for (const std::size_t size : {0U, 1U, 183U, 184U, 8971U}) {
    Octets request =
        ethernet(1, the_switch, 0x0800, ipv4(1, the_switch, 1, echo(8, counting(size))));
    box.receive(1, joined({request, Octets(9, 0xEE)}));  // padding is no part of it
    CHECK(box.take(1) == Packets{ethernet(the_switch, 1, 0x0800,
                                          ipv4(the_switch, 1, 1, echo(0, counting(size))))});
    request.back() ^= 1U;
    box.receive(1, request);
  }
  CHECK(box.dropped("bad_checksum") == 5);
}

}  // namespace
}  // namespace triode::test

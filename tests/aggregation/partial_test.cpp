#include <limits>

#include "tests/support/check.hpp"
#include "tests/support/world.hpp"

namespace triode::test {
namespace {

constexpr std::uint8_t parent_number = 200;
constexpr std::size_t uplink_port = 4;
constexpr Duration hold = 2ms;
constexpr Epoch epoch{7};

struct Heard {
  Message message;
  Octets values;
};

// Ranks 0 to 2 on ports 1 to 3, whose messages the test writes itself, and a parent on port 4.
struct Rack : BenchSwitch {
  explicit Rack(std::size_t slots = 4) : BenchSwitch{uplink_port} {
    const Ipv4Address above{{10, 0, 0, parent_number}};
    const MacAddress mac = MacAddress::derived_from(above);
    core.load<Aggregate>(BridgeSettings{.routes = {{mac, Port{uplink_port}}}})
        .add_relay({.id = JobId{1},
                    .values = ValueType::int32,
                    .block = 1,
                    .window = 4,
                    .memory = ByteSize{8 * slots}},
                   {above, mac}, Uplink{.parent = {above, mac}, .hold = hold});
    for (int rank = 0; rank < 3; ++rank) {
      for (const MessageKind kind : {MessageKind::enlist, MessageKind::subscribe})
        from_rank(rank, {.kind = kind});
    }
  }

  void deliver(std::size_t port, std::uint8_t sender, Message message, const Octets& values) {
    message.job = JobId{1};
    if (message.epoch == Epoch{}) message.epoch = epoch;
    message.value_count = values.size() / 4;
    Octets payload(datagram_size(Format::full, message.value_count));
    std::ranges::copy(values, frame_message(message, payload).begin());
    receive(port, udp_frame(sender, the_switch, payload));
  }

  void from_rank(int rank, Message message, const Octets& values = {}) {
    message.source = Rank{rank};
    message.ranks = RankSet{message.source};
    const auto host = static_cast<std::uint8_t>(rank + 1);
    deliver(host, host, message, values);
  }

  void contribute(int rank, std::uint64_t seq, std::int32_t value) {
    from_rank(rank, {.block = {.seq = seq}, .values = ValueType::int32}, words({value}));
  }

  void result_naming(std::size_t ranks, std::uint8_t sender = parent_number) {
    deliver(uplink_port, sender,
            {.kind = MessageKind::result, .source = root_rank, .ranks = RankSet::first(ranks)},
            words({9}));
  }

  // What has left the port since the last time, but for subscriptions.
  std::vector<Heard> heard(std::size_t port = uplink_port) {
    std::vector<Heard> all;
    for (const Octets& frame : take(port)) {
      const auto [message, values, ecn] =
          present(Datagram::parse(Bytes{frame}.subspan(udp_payload_offset)));
      if (message.kind != MessageKind::subscribe && message.kind != MessageKind::enlist)
        all.push_back({message, {values.begin(), values.end()}});
    }
    return all;
  }

  void check_one_part(const RankSet& ranks, std::int32_t sum) {
    const std::vector<Heard> up = heard();
    REQUIRE(up.size() == 1);
    CHECK(to_string(up[0].message.ranks) == to_string(ranks));
    CHECK(up[0].values == words({sum}));
    CHECK(up[0].message.relays == 1);
  }
};

TEST_CASE("a partial sends one part for its workers, and counts a duplicate once") {
  Rack rack;
  rack.contribute(0, 0, 1);
  rack.contribute(0, 0, 1);
  rack.contribute(1, 0, 20);
  CHECK(rack.heard().empty());
  rack.contribute(2, 0, 300);
  rack.check_one_part(RankSet::first(3), 321);
  CHECK(rack.dropped("duplicate") == 1);
}

TEST_CASE("a timer thread flushes a part that waits, and the latecomer then passes at once") {
  Rack rack;
  rack.contribute(0, 0, 1);
  rack.contribute(1, 0, 20);
  rack.clock.run_for((hold / 2) - 1ns);
  CHECK(rack.heard().empty());
  rack.clock.run_for((hold / 2) + 1ns);
  rack.check_one_part(RankSet::first(2), 21);
  rack.contribute(2, 0, 300);
  rack.check_one_part(RankSet{Rank{2}}, 300);
}

TEST_CASE("a result goes to every worker, and says which of them to await") {
  Rack rack;
  rack.result_naming(2);
  for (const std::size_t port : {1U, 2U, 3U}) CHECK(rack.heard(port).at(0).values == words({9}));
  rack.contribute(0, 1, 1);
  rack.contribute(1, 1, 20);
  rack.check_one_part(RankSet::first(2), 21);

  rack.result_naming(3, 99);
  CHECK(rack.dropped("not_from_parent") == 1);
  CHECK(rack.heard(1).empty());
}

TEST_CASE("a partial that sees no results stops awaiting an absentee, until that is back") {
  Rack rack;
  const auto two_contribute = [&](std::uint64_t seq) {
    rack.contribute(0, seq, 1);
    rack.contribute(1, seq, 20);
  };
  two_contribute(0);
  rack.clock.run_for(hold);
  rack.check_one_part(RankSet::first(2), 21);
  two_contribute(1);
  rack.check_one_part(RankSet::first(2), 21);

  rack.contribute(2, 1, 300);
  rack.check_one_part(RankSet{Rank{2}}, 300);
  two_contribute(2);
  CHECK(rack.heard().empty());
}

TEST_CASE("what a partial cannot sum passes up") {
  Rack rack{1};
  SUBCASE("for lack of a slot") { rack.contribute(1, 2, 5); }
  SUBCASE("as its slot has another block") {
    rack.contribute(0, 0, 1);
    rack.contribute(1, 4, 5);
  }
  SUBCASE("as it was resent") {
    rack.from_rank(1, {.values = ValueType::int32, .resent = true}, words({5}));
  }
  SUBCASE("as its values are of the other type") { rack.from_rank(1, {}, words({5})); }
  rack.check_one_part(RankSet{Rank{1}}, 5);
}

TEST_CASE("a part that is out of range is left for the root to sum") {
  Rack rack;
  for (int rank = 0; rank < 3; ++rank)
    rack.contribute(rank, 0, std::numeric_limits<std::int32_t>::max());
  rack.clock.run_for(hold);
  CHECK(rack.heard().empty());
}

TEST_CASE("a packet cannot circle among partials for ever") {
  Rack rack;
  rack.from_rank(0, {.relays = max_relays}, words({1}));
  CHECK(rack.heard().empty());
  CHECK(rack.dropped("relay_loop") == 1);
}

TEST_CASE("a worker that takes a partial for the root is told its parent") {
  Rack rack;
  rack.from_rank(0, {.kind = MessageKind::join}, words({100}));
  const Refusal refusal = present(Refusal::decode(rack.heard(1).at(0).values));
  CHECK(refusal.reason == Refusal::Reason::not_the_root);
  CHECK(refusal.expected == 0x0A00'0000 + parent_number);
}

WorldPlan two_workers_under_a_partial() {
  const Ipv4Address partial{{10, 0, 0, 201}};
  return {.jobs = {{.job = {.id = JobId{1},
                            .workers = 2,
                            .block = 10,
                            .window = 50,
                            .parents = {{Rank{0}, partial}, {Rank{1}, partial}}},
                    .mitigation = {.policy = PolicyKind::wait}}},
          .partials = {{.number = 201}}};
}

TEST_CASE("a partial that has restarted soon sums, and copies results, again") {
  World world{two_workers_under_a_partial()};
  world.add_hosts({.steps = 10, .tensor_lengths = {500}, .compute = 100ms});
  world.clock.run_for(550ms);
  world.start_partial(0);

  world.run();
  REQUIRE(world.host(0).is_done());
  // Of five more steps, the first shows the workers that they must subscribe.
  CHECK(world.results_at_partials() == 4 * 50);
}

TEST_CASE("workers that wait for a straggler ask about one block, and resend none") {
  World world{two_workers_under_a_partial()};
  world.add_hosts({.tensor_lengths = {500}}, [](HostPlan& plan) {
    if (plan.rank == Rank{1}) plan.pauses[0] = 1s;
  });
  world.run();
  REQUIRE(world.host(0).is_done());
  for (const auto& [time, message] : world.host(0).sent) {
    if (!message.resent || time > Time{900ms}) continue;
    CHECK(message.block.seq == 0);
    // The root lacks the block only until a nudge has flushed the partial.
    CHECK(message.kind != MessageKind::contribution);
  }
}

}  // namespace
}  // namespace triode::test

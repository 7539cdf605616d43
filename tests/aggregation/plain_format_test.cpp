#include <limits>
#include <set>

#include "tests/support/bench_switch.hpp"
#include "tests/support/check.hpp"

namespace triode::test {
namespace {

using Values = std::vector<std::int32_t>;

struct Header {
  std::uint8_t job = 1;
  std::uint32_t block = 0;
  std::uint8_t flags = 0;
  std::uint8_t source = 0;
  std::uint8_t sources = 0;
  std::uint16_t generation = 0;
};

Octets datagram(const Header& header, const Values& values) {
  return joined({{header.job},
                 big_endian(header.block, 4),
                 {header.flags, header.source, header.sources},
                 big_endian(header.generation, 2),
                 big_endian(values.size(), 2),
                 words(values)});
}

struct PlainJob : BenchSwitch {
  explicit PlainJob(PolicyKind policy = PolicyKind::wait, const SwitchSettings& settings = {})
      : BenchSwitch{3, settings},
        root{add_job({.id = JobId{1},
                      .workers = 3,
                      .format = Format::plain,
                      .values = ValueType::int32,
                      .group = Ipv4Address{{239, 129, 2, 3}},
                      .window = 2,
                      .memory = ByteSize{70'000}},
                     {.policy = policy})} {}

  void send(const Octets& payload, Sum sum = Sum::right) {
    receive(1, udp_frame(1, the_switch, payload, sum));
  }
  void send_from_all(Header header, const Values& values) {
    for (header.source = 0; header.source < 3; ++header.source) send(datagram(header, values));
  }
  Packets results(std::size_t port = 1) {
    Packets payloads;
    for (const Octets& frame : take(port))
      payloads.emplace_back(frame.begin() + udp_payload_offset, frame.end());
    return payloads;
  }

  const RootAggregator& root;
};

TEST_CASE("a plain result goes to the group on every port, with the header of the paper") {
  PlainJob box;
  const Header header{.block = 0x01020304, .flags = 0x08, .sources = 77, .generation = 0xABCD};
  box.send_from_all(header, {1, -2, 300'000});

  const Octets payload = datagram(
      {.block = 0x01020304, .flags = 0x08, .source = 255, .sources = 3, .generation = 0xABCD},
      {3, -6, 900'000});
  for (const std::size_t port : {1U, 2U, 3U}) {
    const Octets frame = box.take(port).at(0);
    CHECK(number_at(frame, 0, 6) == 0x01005E010203);
    CHECK(number_at(frame, 26, 8) == 0x0A0000FE'EF810203);
    CHECK(number_at(frame, 36, 2) == 12'000);
    CHECK(Octets{frame.begin() + udp_payload_offset, frame.end()} == payload);
    CHECK(ones_complement_sum(std::span{frame}.subspan(14, 20)) == 0xFFFF);
    const Octets pseudo_header = joined(
        {{frame.begin() + 26, frame.begin() + 34}, {0, 17}, big_endian(frame.size() - 34, 2)});
    CHECK(ones_complement_sum(joined({pseudo_header, {frame.begin() + 34, frame.end()}})) ==
          0xFFFF);
  }
}

TEST_CASE("a bad packet is a named drop, and changes no sum") {
  PlainJob box;
  box.send(datagram({.source = 0}, {1, 1}));
  const Octets good = datagram({.source = 1}, {500, 500});
  Octets bad_ip_header = udp_frame(1, the_switch, good);
  bad_ip_header[22] ^= 1U;
  Octets cut_short = udp_frame(1, the_switch, good);
  cut_short.resize(cut_short.size() - 4);

  const std::vector<std::pair<std::string, Octets>> cases{
      {"unknown_job", udp_frame(1, the_switch, datagram({.job = 2, .source = 1}, {500, 500}))},
      {"unknown_rank", udp_frame(1, the_switch, datagram({.source = 3}, {500, 500}))},
      {"unknown_rank", udp_frame(1, the_switch, datagram({.source = 255}, {500, 500}))},
      {"bad_length", udp_frame(1, the_switch, datagram({.source = 1}, {500}))},
      {"bad_length", udp_frame(1, the_switch, datagram({.block = 1, .source = 1}, {}))},
      {"bad_length", udp_frame(1, the_switch, datagram({.block = 1, .source = 1}, Values(1025)))},
      {"bad_length", udp_frame(1, the_switch, {good.begin(), good.end() - 1})},
      {"bad_length", udp_frame(1, the_switch, joined({good, counting(20)}), Sum::unfinished)},
      {"short_header", udp_frame(1, the_switch, {good.begin(), good.begin() + 11})},
      {"short_header", udp_frame(1, the_switch, {})},
      {"bad_checksum", udp_frame(1, the_switch, good, Sum::wrong)},
      {"bad_checksum", bad_ip_header},
      {"truncated", cut_short},
      {"duplicate", udp_frame(1, the_switch, datagram({.source = 0}, {1, 1}))},
      {"beyond_window", udp_frame(1, the_switch, datagram({.block = 4, .source = 1}, {500, 500}))},
      {"no_service", udp_frame(1, the_switch, good, Sum::right, 12'001)},
  };
  for (const auto& entry : cases) {
    CAPTURE(entry.first);
    const std::uint64_t before = box.dropped(entry.first);
    box.receive(1, entry.second);
    CHECK(box.dropped(entry.first) == before + 1);
  }

  box.send(datagram({.source = 1}, {10, 20}), Sum::none);
  box.send(datagram({.source = 2}, {100, 200}), Sum::unfinished);
  CHECK(box.results() == Packets{datagram({.source = 255, .sources = 3}, {111, 221})});
}

TEST_CASE("no damage to a packet makes the program throw, or loses a frame from the ledger") {
  PlainJob box;
  box.add_job({.id = JobId{3}, .workers = 2, .window = 2, .adopts_epochs = true}, {});
  const Message message{.job = JobId{3},
                        .epoch = Epoch{1},
                        .block = {.tensor_length = 60},
                        .ranks = RankSet{Rank{0}},
                        .value_count = 60};
  Octets full(datagram_size(Format::full, 60));
  frame_message(message, full);
  std::array originals{Octets{}, udp_frame(1, the_switch, full, Sum::none),
                       udp_frame(1, the_switch, joined({full, full}), Sum::unfinished)};
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  for (int i = 0; i < 60'000; ++i) {
    const Header next{.source = static_cast<std::uint8_t>(i % 3),
                      .generation = static_cast<std::uint16_t>(i / 30)};
    originals[0] = udp_frame(1, the_switch, datagram(next, Values(60)), Sum::none);
    Octets frame = originals.at(random() % originals.size());
    for (auto changes = random() % 4; changes > 0; --changes)
      frame[random() % frame.size()] = static_cast<std::uint8_t>(random());
    if (random() % 8 == 0) frame.resize(random() % 700);
    box.receive(1, frame);
    box.clock.run_for(i % 200 == 0 ? 5s
                                   : 1ms);  // forgetting frees the slots that damage has jammed
    for (auto& frames : box.sent) frames.clear();
  }
  CHECK(box.dropped("program_exception") == 0);
  CHECK(box.core.ledger().in_flight() == 0);
  CHECK(box.core.ledger().consumed > 1000);
}

TEST_CASE("gradients for another address are only bridged") {
  PlainJob box;
  const Octets frame = udp_frame(1, 9, datagram({}, {1}));
  box.receive(1, frame);
  CHECK(box.take(2) == Packets{frame});
  CHECK(box.root.open_blocks() == 0);
}

TEST_CASE("datagrams that offload merged are summed one by one") {
  PlainJob box;
  for (std::uint8_t rank = 0; rank < 3; ++rank) {
    box.send(joined({datagram({.block = 0, .source = rank}, {1, 2}),
                     datagram({.block = 1, .source = rank}, {3, 4}),
                     datagram({.block = 2, .source = rank}, {5})}),
             Sum::unfinished);
  }
  CHECK(box.core.ledger().frames_in == 9);
  CHECK(box.results() == Packets{datagram({.block = 0, .source = 255, .sources = 3}, {3, 6}),
                                 datagram({.block = 1, .source = 255, .sources = 3}, {9, 12}),
                                 datagram({.block = 2, .source = 255, .sources = 3}, {15})});
}

TEST_CASE("an int32 sum saturates only if its total is out of range, in any order") {
  constexpr std::int32_t max = std::numeric_limits<std::int32_t>::max();
  constexpr std::int32_t min = std::numeric_limits<std::int32_t>::min();
  const std::array<Values, 3> parts{{{max, max, min}, {max, 1, -1}, {min, 0, 0}}};
  std::array<std::uint8_t, 3> order{0, 1, 2};
  do {
    PlainJob box;
    for (const std::uint8_t rank : order) box.send(datagram({.source = rank}, parts.at(rank)));
    CHECK(box.results() == Packets{datagram({.source = 255, .sources = 3}, {max - 1, max, min})});
    CHECK(box.root.counters().overflowed_blocks == 1);
  } while (std::ranges::next_permutation(order).found);
}

TEST_CASE("an aged result is flagged, and the straggler then gets the same one") {
  PlainJob box{PolicyKind::timer};
  box.send(datagram({.source = 0}, {1}));
  box.clock.run_for(100ms);
  CHECK(box.results().empty());  // one of three is no quorum

  box.send(datagram({.source = 1}, {2}));
  box.clock.run_for(10ms - 1ns);
  CHECK(box.results().empty());
  box.clock.run_for(10ms + 1ns);
  const Packets expected{datagram({.flags = 0x14, .source = 255, .sources = 2}, {3})};
  CHECK(box.results() == expected);
  box.send(datagram({.source = 2}, {4}));
  CHECK(box.results() == expected);
}

TEST_CASE("a script that runs again with other values gets their sum") {
  PlainJob box;
  const auto sum_of = [](std::uint32_t block, const Values& values) {
    return datagram({.block = block, .source = 255, .sources = 3}, values);
  };
  box.send_from_all({}, {1});
  box.send_from_all({.block = 1}, {100});
  box.results();

  SUBCASE("of the same length") {
    box.send_from_all({}, {2});
    CHECK(box.results() == Packets{sum_of(0, {6})});
  }
  SUBCASE("of another length") {
    box.send_from_all({}, {1, 2});
    CHECK(box.results() == Packets{sum_of(0, {3, 6})});
  }
  SUBCASE("after a run that left the block open") {
    box.send(datagram({.source = 0}, {1000}));
    box.send_from_all({}, {5});
    CHECK(box.results() == Packets{sum_of(0, {15})});
  }
  SUBCASE("whose slot a later block has had") {
    box.send_from_all({.block = 4}, {7});
    box.results();
    box.send_from_all({}, {2});
    CHECK(box.results() == Packets{sum_of(0, {6})});
  }
  box.send(datagram({.block = 1}, {100}));
  CHECK(box.results() == Packets{sum_of(1, {300})});
}

TEST_CASE("a true duplicate is answered on its own port alone") {
  PlainJob box;
  box.send_from_all({}, {1});
  const Packets first = box.results(1);
  box.results(2);
  box.send(datagram({}, {1}));
  CHECK(box.results(1) == first);
  CHECK(box.results(2).empty());
}

TEST_CASE("a script that starts again from an older generation is served after five seconds") {
  PlainJob box;
  box.send_from_all({.generation = 9}, {1});
  box.results();
  for (int second = 0; second < 5; ++second) {
    box.clock.run_for(1s);
    box.send_from_all({}, {2});
  }
  CHECK(box.results() == Packets{datagram({.source = 255, .sources = 3}, {6})});
}

TEST_CASE("duplicates do not keep a block from ageing") {
  PlainJob box{PolicyKind::timer};
  box.send(datagram({.source = 0}, {1}));
  for (int i = 0; i < 20; ++i) {
    box.send(datagram({.source = 1}, {2}));
    box.clock.run_for(1ms);
  }
  CHECK(box.root.counters().aged_blocks == 1);
}

TEST_CASE("generations wrap, and an older one cannot take a slot") {
  PlainJob box;
  box.send_from_all({.generation = 0xFFFF}, {1});
  box.send_from_all({.generation = 0}, {2});
  CHECK(box.results().size() == 2);
  box.send(datagram({.generation = 0xFFFF}, {1}));
  CHECK(box.dropped("gone") == 1);
}

TEST_CASE("a slot that lay unused for a whole lap of gen_id is not taken for current") {
  PlainJob box;
  box.send_from_all({.block = 1}, {1});
  for (const int generation : {20'000, 40'000, 60'000}) {
    box.send_from_all({.generation = static_cast<std::uint16_t>(generation)}, {0});
  }
  box.send_from_all({.block = 1}, {2});
  CHECK(box.results().back() == datagram({.block = 1, .source = 255, .sources = 3}, {6}));
}

TEST_CASE("a block ages before its job forgets it, however long the time-out") {
  BenchSwitch box{1};
  const RootAggregator& root =
      box.add_job({.id = JobId{1},
                   .workers = 2,
                   .format = Format::plain,
                   .values = ValueType::int32,
                   .group = Ipv4Address{{239, 0, 0, 1}}},
                  {.policy = PolicyKind::timer, .timeout = 6s, .quorum = 1});
  box.receive(1, udp_frame(1, the_switch, datagram({}, {1})));
  box.clock.run_for(12s);
  CHECK(root.counters().aged_blocks == 1);
}

TEST_CASE("sweeps sleep while no block holds a quorum") {
  PlainJob box{PolicyKind::timer};
  box.send(datagram({}, {1}));
  box.clock.run_for(1s);
  CHECK(box.root.open_blocks() == 1);
  CHECK(box.core.timer_counters().ticks < 20);
}

TEST_CASE("after five silent seconds a plain job forgets everything") {
  PlainJob box;
  box.send_from_all({.generation = 5}, {1});
  box.send(datagram({.block = 1, .generation = 5}, {1000}));
  box.results();
  box.clock.run_for(5s);
  box.send_from_all({.block = 0}, {7});
  box.send_from_all({.block = 1}, {8});
  CHECK(box.results() == Packets{datagram({.block = 0, .source = 255, .sources = 3}, {21}),
                                 datagram({.block = 1, .source = 255, .sources = 3}, {24})});
}

TEST_CASE("a timer thread that seals a block while others add to it makes one exact result") {
  std::set<std::uint64_t> sizes_seen;
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    // XTXNs this slow keep a writer inside the block for whole sweeps.
    PlainJob box{PolicyKind::adaptive, xtxns_taking(50us * (1 + (seed % 80)), {.shuffle = seed})};
    box.send(datagram({.source = 0}, {1}));
    box.send(datagram({.source = 1}, {10}));
    box.clock.run_for(50us * seed);
    box.send(datagram({.source = 2}, {100}));
    box.clock.run_for(1s);

    const Packets results = box.results();
    const std::uint64_t sources = number_at(results.at(0), 7, 1);
    const std::uint64_t sum = number_at(results.at(0), 12, 4);
    CAPTURE(seed);
    REQUIRE((sources == 3 ? sum == 111 : sum == 11 || sum == 101 || sum == 110));
    REQUIRE(std::ranges::count(results, results[0]) == results.size());
    REQUIRE(box.root.counters().blocks == 1);
    sizes_seen.insert(sources);
  }
  CHECK(sizes_seen == std::set<std::uint64_t>{2, 3});
}

}  // namespace
}  // namespace triode::test

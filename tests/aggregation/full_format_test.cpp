#include <bit>
#include <cmath>
#include <limits>

#include "tests/support/bench_switch.hpp"
#include "tests/support/check.hpp"

namespace triode::test {
namespace {

// A job of two workers whose messages the test writes itself.
struct FullJob : BenchSwitch {
  explicit FullJob(ValueType values = ValueType::int32,
                   const MitigationSettings& mitigation = {.policy = PolicyKind::wait},
                   bool is_replay = false)
      : BenchSwitch{2},
        root{add_job({.id = JobId{1},
                      .workers = 2,
                      .values = values,
                      .block = 2,
                      .window = 1,
                      .memory = ByteSize{432},
                      .adopts_epochs = is_replay},
                     mitigation)} {}

  // Returns the last answer to the sender, if any.
  std::optional<Message> send(Message message, const Octets& values = {}) {
    message.job = JobId{1};
    message.value_count = values.size() / 4;
    Octets payload(datagram_size(Format::full, message.value_count));
    std::ranges::copy(values, frame_message(message, payload).begin());
    const auto host = static_cast<std::uint8_t>(message.source.value() + 1);
    take(host);
    receive(host, udp_frame(host, the_switch, payload));
    if (sent[host].empty()) return std::nullopt;
    const Datagram answer =
        present(Datagram::parse(Bytes{sent[host].back()}.subspan(udp_payload_offset)));
    answered_values.assign(answer.values.begin(), answer.values.end());
    return answer.message;
  }

  Epoch join(int rank, std::uint64_t nonce, Epoch echo) {
    return present(send({.kind = MessageKind::join,
                         .source = Rank{rank},
                         .epoch = echo,
                         .block = {.seq = nonce}},
                        words({100})))
        .epoch;
  }

  void start(std::uint64_t nonce = 10) {
    join(0, nonce, {});
    epoch = join(1, nonce + 1, {});
    join(0, nonce, epoch);
    join(1, nonce + 1, epoch);
    if (root.latest_run().epoch == epoch) return;
    clock.run_for(251ms);  // for the workers of the last run, who do not answer
    join(1, nonce + 1, epoch);
  }

  [[nodiscard]] Message contribution(int rank, std::uint32_t index) const {
    return {.source = Rank{rank},
            .epoch = epoch,
            .block = {.seq = index, .tensor_length = 100, .index = index},
            .ranks = RankSet{Rank{rank}}};
  }

  const RootAggregator& root;
  Epoch epoch;
  Octets answered_values;
};

TEST_CASE("a full datagram has the documented layout") {
  RankSet ranks{Rank{0}};
  ranks.insert(Rank{9});
  ranks.insert(Rank{254});
  const Message message{.kind = MessageKind::result,
                        .job = JobId{7},
                        .source = root_rank,
                        .epoch = Epoch{0xA1A2A3A4},
                        .block = {.seq = 0xB1B2B3B4B5B6B7B8,
                                  .tensor_length = 0xC1C2C3C4C5,
                                  .generation = 0xD1D2D3D4,
                                  .index = 0xE1E2E3E4},
                        .ranks = ranks,
                        .value_count = 1,
                        .aged = true,
                        .final = true,
                        .degraded = true,
                        .resent = true,
                        .overflow = true};
  const Octets expected = joined({{7, 0xE1, 0xE2, 0xE3, 0xE4, 0x1C, 255, 3, 0xD3, 0xD4, 0, 1},
                                  {0, 0, 0, 0},
                                  {1, 129, 3, 0},
                                  big_endian(0xA1A2A3A4, 4),
                                  big_endian(0xB1B2B3B4B5B6B7B8, 8),
                                  big_endian(0xC1C2C3C4C5, 8),
                                  big_endian(0xD1D2D3D4, 4),
                                  {0x40},
                                  Octets(29),
                                  {0x02, 0x01}});
  Octets encoded(datagram_size(Format::full, 1));
  frame_message(message, encoded);
  CHECK(encoded == expected);

  Octets again(encoded.size());
  frame_message(present(Datagram::parse(expected)).message, again);
  CHECK(again == expected);

  for (const std::size_t field : {8U, 11U, 16U, 17U}) {  // gen_id, grad_cnt, version, kind
    Octets damaged = expected;
    damaged[field] += 10;
    CHECK_FALSE(Datagram::parse(damaged));
  }
}

TEST_CASE("a run starts only when every rank has echoed the current offer") {
  FullJob box;
  const Epoch first_offer = box.join(0, 10, {});
  const Epoch second_offer = box.join(1, 11, {});
  CHECK(second_offer != first_offer);
  box.join(0, 10, first_offer);
  box.join(1, 11, second_offer);
  CHECK(box.root.runs_started() == 0);
  box.join(0, 10, second_offer);
  CHECK(box.root.runs_started() == 1);
  CHECK(present(Offer::decode({}, box.answered_values)).started);
}

TEST_CASE("a packet of another epoch gets a refusal, never a result") {
  FullJob box;
  CHECK(present(box.send(box.contribution(0, 0), words({1, 2}))).kind == MessageKind::refusal);
  CHECK(present(Refusal::decode(box.answered_values)).reason == Refusal::Reason::no_run);
  box.start();
  box.send(box.contribution(0, 0), words({1, 2}));
  box.send(box.contribution(1, 0), words({1, 2}));
  box.epoch = Epoch{box.epoch.value() + 1};
  CHECK(present(box.send(box.contribution(0, 0), words({1, 2}))).kind == MessageKind::refusal);
  CHECK(present(Refusal::decode(box.answered_values)).reason == Refusal::Reason::other_run);
  CHECK(box.dropped("wrong_epoch") == 2);
}

TEST_CASE("the root answers by the state of the block") {
  FullJob box;
  box.start();
  Message again = box.contribution(0, 0);
  CHECK_FALSE(box.send(again, words({1, 2})));
  CHECK_FALSE(box.send(again, words({1, 2})));
  again.resent = true;
  const Message pending = present(box.send(again, words({1, 2})));
  CHECK(pending.kind == MessageKind::pending);
  CHECK(pending.ranks == RankSet{Rank{0}});

  box.send(box.contribution(0, 2), words({9, 9}));  // block 0 is still open
  box.send(box.contribution(0, 1), words({9, 9}));
  CHECK(box.dropped("beyond_window") == 2);
  box.send(box.contribution(1, 0), words({9}));
  CHECK(box.dropped("bad_length") == 1);

  box.send(box.contribution(1, 0), words({10, 20}));
  CHECK(box.answered_values == words({11, 22}));
  const Message request{.kind = MessageKind::request, .epoch = box.epoch};
  CHECK(present(box.send(request)).kind == MessageKind::result);
  CHECK(box.answered_values == words({11, 22}));

  box.send(box.contribution(0, 2), words({9, 9}));  // its slot has yet to hold block 1
  CHECK(box.dropped("beyond_window") == 3);
  for (const std::uint32_t seq : {1U, 2U}) {
    for (const int rank : {0, 1}) box.send(box.contribution(rank, seq), words({0, 0}));
  }
  CHECK(present(box.send(request)).kind == MessageKind::gone);
}

TEST_CASE("a block that an ended run left behind marks nobody absent") {
  FullJob box{ValueType::int32, {.policy = PolicyKind::adaptive, .quorum = 1}};
  box.start();
  box.send(box.contribution(0, 0), words({1, 2}));
  box.start(20);
  box.clock.run_for(50ms);
  CHECK_FALSE(box.send(box.contribution(0, 0), words({1, 2})));
}

TEST_CASE("replay adopts an epoch that was joined, or that follows a silence, but no stray") {
  FullJob box{ValueType::int32, {.policy = PolicyKind::wait}, true};
  const auto runs_after_packet_of = [&](int epoch) {
    box.epoch = Epoch{epoch};
    box.send(box.contribution(0, 0), words({1, 2}));
    return box.root.runs_started();
  };
  CHECK(runs_after_packet_of(7) == 1);
  CHECK(runs_after_packet_of(8) == 1);
  box.join(0, 10, Epoch{9});
  CHECK(runs_after_packet_of(9) == 2);
  CHECK(runs_after_packet_of(7) == 2);
  box.clock.run_for(1s);
  CHECK(runs_after_packet_of(10) == 3);
}

TEST_CASE("in replay, a block whose rest was never captured gives up its slot") {
  FullJob box{ValueType::int32, {.policy = PolicyKind::wait}, true};
  box.epoch = Epoch{7};
  box.send(box.contribution(0, 5), words({100, 100}));
  box.send(box.contribution(0, 7), words({1, 2}));
  box.send(box.contribution(1, 7), words({1, 2}));
  CHECK(box.answered_values == words({2, 4}));
  CHECK(box.root.counters().blocks == 1);
  CHECK(box.root.mishaps().discarded_blocks == 1);
}

TEST_CASE("a sum out of range sets the overflow flag, as does a worker's own") {
  FullJob box;
  box.start();
  box.send(box.contribution(0, 0), words({std::numeric_limits<std::int32_t>::max(), 0}));
  CHECK(present(box.send(box.contribution(1, 0), words({1, 0}))).overflow);
  Message flagged = box.contribution(0, 1);
  flagged.overflow = true;
  box.send(flagged, words({0, 0}));
  CHECK(present(box.send(box.contribution(1, 1), words({0, 0}))).overflow);
  box.send(box.contribution(0, 2), words({0, 0}));
  CHECK_FALSE(present(box.send(box.contribution(1, 2), words({0, 0}))).overflow);
}

TEST_CASE("NaN and infinity reach the result") {
  using Limits = std::numeric_limits<float>;
  const auto floats = [](float one, float other) {
    return words({std::bit_cast<std::int32_t>(one), std::bit_cast<std::int32_t>(other)});
  };
  FullJob box{ValueType::float32};
  box.start();
  box.send(box.contribution(0, 0), floats(1, Limits::infinity()));
  box.send(box.contribution(1, 0), floats(Limits::quiet_NaN(), 1));
  const auto sum = [&](std::size_t i) {
    return std::bit_cast<float>(
        static_cast<std::uint32_t>(number_at(box.answered_values, 4 * i, 4)));
  };
  CHECK(std::isnan(sum(0)));
  CHECK(sum(1) == Limits::infinity());
}

}  // namespace
}  // namespace triode::test

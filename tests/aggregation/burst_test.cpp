// A root that takes bursts makes the results, counters and drops of one that takes single packets.
#include <random>

#include "tests/support/twin_switches.hpp"

namespace triode::test {
namespace {

// Three workers that send runs of blocks, which are mostly the next ones, and sometimes damaged.
// The last two share a port.
class UnrulyJob {
 public:
  UnrulyJob(unsigned seed, PolicyKind policy, ValueType values) : random_{seed} {
    twins.for_both([&](Twin& twin) {
      RootAggregator& root = twin.core.load<Aggregate>(BridgeSettings{.stations = 4})
                                 .add_job({.id = JobId{1},
                                           .workers = workers,
                                           .values = values,
                                           .block = block,
                                           .window = window,
                                           .memory = ByteSize{200'000}});
      ends_.emplace_back(&root, &Mitigation::install(root, {.policy = policy}));
      root_ = &root;
    });
    for (int round = 0; round < 3; ++round) {
      for (std::size_t rank = 0; rank < workers; ++rank) join(rank);
    }
    REQUIRE(root_->runs_started() == 1);
  }

  void send_run() {
    const std::size_t rank = below(workers);
    const std::uint64_t closed = root_->counters().blocks;
    std::uint64_t& next = next_.at(rank);
    if (below(4) == 0) next = closed - below(std::min<std::uint64_t>(closed, 10) + 1);
    Packets payloads;
    for (std::size_t left = 1 + below(90); left > 0 && next < closed + window + 2; --left) {
      payloads.push_back(contribution(rank, next++));
      if (next % blocks_in(length, block) == 0) break;  // a short datagram ends a merged frame
      if (below(200) == 0) ++next;
    }
    if (payloads.empty()) return;
    if (below(3) != 0) {
      twins.receive_merged(port_of(rank), host_of(rank), the_switch, payloads);
      return;
    }
    for (Octets& each : payloads)
      each = udp_frame(host_of(rank), the_switch, each, Sum::unfinished);
    twins.receive(port_of(rank), payloads);
  }

  std::size_t below(std::size_t end) { return random_() % end; }
  [[nodiscard]] JobCounters counters() const { return root_->counters(); }

  // What the reports of each of the two switches would say of the job.
  [[nodiscard]] std::vector<std::uint64_t> report_of(std::size_t twin) const {
    const auto [root, mitigation] = ends_.at(twin);
    const JobCounters job = root->counters();
    std::vector<std::uint64_t> all{job.blocks,
                                   job.degraded_blocks,
                                   job.aged_blocks,
                                   job.overflowed_blocks,
                                   job.values,
                                   root->mishaps().discarded_blocks,
                                   root->mishaps().results_repeated};
    for (std::size_t rank = 0; rank < workers; ++rank) {
      const WorkerHealth health = mitigation->health().of(Rank{rank});
      all.insert(all.end(), {health.late_blocks, health.missed_blocks, health.straggled_calls});
    }
    return all;
  }

  TwinSwitches twins{2, addressed({})};

 private:
  static constexpr std::size_t workers = 3;
  static constexpr std::size_t block = 40;
  static constexpr std::size_t window = 100;
  static constexpr std::size_t length = (150 * block) + 7;

  static Port port_of(std::size_t rank) { return Port{rank == 0 ? 1 : 2}; }
  static std::uint8_t host_of(std::size_t rank) { return static_cast<std::uint8_t>(rank + 1); }

  static Octets bytes_of_message(Message message, const Octets& values) {
    message.job = JobId{1};
    message.value_count = values.size() / 4;
    Octets payload(datagram_size(Format::full, message.value_count));
    std::ranges::copy(values, frame_message(message, payload).begin());
    return payload;
  }

  void join(std::size_t rank) {
    const Message message{.kind = MessageKind::join,
                          .source = Rank{rank},
                          .epoch = epoch_,
                          .block = {.seq = rank + 1}};
    twins.receive(port_of(rank),
                  {udp_frame(host_of(rank), the_switch, bytes_of_message(message, words({100})))});
    twins.end_batch();
    const Octets& answer =
        twins.singles.ports[port_of(rank).value() - 1].sent.at(mac_of(host_of(rank))).back();
    epoch_ = present(Datagram::parse(Bytes{answer}.subspan(udp_payload_offset))).message.epoch;
    twins.require_same_frames();
  }

  Octets contribution(std::size_t rank, std::uint64_t seq) {
    const std::uint64_t blocks = blocks_in(length, block);
    const BlockId id{.seq = seq,
                     .tensor_length = length,
                     .generation = static_cast<std::uint32_t>(seq / blocks),
                     .index = static_cast<std::uint32_t>(seq % blocks)};
    std::vector<std::int32_t> values(present(values_in(id, block)));
    for (std::int32_t& value : values)
      value = static_cast<std::int32_t>(0x3000'0000 + below(1U << 28U));
    Octets payload = bytes_of_message({.source = Rank{rank},
                                       .epoch = epoch_,
                                       .block = id,
                                       .ranks = RankSet{Rank{rank}},
                                       .final = id.index + 1 == blocks,
                                       .resent = below(30) == 0,
                                       .responsive = true,
                                       .congested = below(30) == 0},
                                      words(values));
    // Its job, source, count, version, kind or epoch.
    const std::array<std::size_t, 6> fields{
        0, 6, 11, payload.size() - 60, payload.size() - 59, payload.size() - 53};
    if (below(150) == 0)
      payload[fields.at(below(fields.size()))] ^= static_cast<std::uint8_t>(1U << below(2));
    return payload;
  }

  std::mt19937 random_;
  const RootAggregator* root_ = nullptr;
  std::vector<std::pair<const RootAggregator*, const Mitigation*>> ends_;
  Epoch epoch_;
  std::array<std::uint64_t, workers> next_{};
};

TEST_CASE("a root gives the same frames, counters and drops with bursts as without") {
  for (unsigned seed = 1; seed <= 12; ++seed) {
    CAPTURE(seed);
    const PolicyKind policy =
        std::array{PolicyKind::wait, PolicyKind::timer, PolicyKind::adaptive}.at(seed % 3);
    UnrulyJob job{seed, policy, seed % 2 == 0 ? ValueType::float32 : ValueType::int32};
    for (int batch = 0; batch < 150; ++batch) {
      for (std::size_t left = 1 + job.below(3); left > 0; --left) job.send_run();
      job.twins.end_batch();
      const Duration pause = job.below(15) == 0 ? 25ms : 1ms;
      job.twins.for_both([&](Twin& twin) { twin.clock.run_for(pause); });
      job.twins.require_same_frames();
    }
    job.twins.require_same_state();
    CHECK(job.report_of(0) == job.report_of(1));
    CHECK(job.counters().blocks > 200);
    CHECK((job.counters().aged_blocks > 0) == (policy != PolicyKind::wait));
    CHECK(job.twins.bursts.ports[0].merged_datagrams > job.counters().blocks / 2);
    CHECK(job.twins.bursts.core.ledger().dropped.of("duplicate") > 0);
  }
}

}  // namespace
}  // namespace triode::test

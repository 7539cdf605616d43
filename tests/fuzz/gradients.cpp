// Any datagrams, for a switch with jobs of both formats, for a worker's parsers, and for the
// analysis. No thread may throw, and every frame must be accounted for.
//
// An input is a run of records: a byte of options, two of length, and a UDP payload.
#include <cstdlib>

#include "triode/aggregation/roles/aggregate.hpp"
#include "triode/chip/core/switch.hpp"
#include "triode/straggler/analysis/analysis.hpp"
#include "triode/straggler/mitigation.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

constexpr Ipv4Address root_ip{{10, 0, 0, 254}};
constexpr Route to_root{.from = {.ip = {{10, 0, 0, 1}}, .udp_port = default_udp_port},
                        .to = {.ip = root_ip, .udp_port = default_udp_port}};

class AnalyzingPort final : public PortDevice, public AnalysisSink {
 public:
  explicit AnalyzingPort(const Clock& clock) : clock_{clock} {}

  Refused send(Frame frame) override {
    analysis.observe(clock_.now(), frame);
    return std::nullopt;
  }
  void on_generation(const GenerationRecord& record) override {
    for (const RankRecord& part : record.ranks) {
      if (part.blocks_missed > record.degraded_blocks) std::abort();
    }
  }
  void on_episode(const StragglerEpisode& episode) override {
    if (episode.end < episode.start) std::abort();
  }

  Analysis analysis{{}, *this};

 private:
  const Clock& clock_;
};

void add_jobs(Aggregate& program) {
  JobSettings job{.workers = 3, .block = 16, .window = 2, .memory = ByteSize{20'000}};
  for (const std::uint32_t id : {0U, 1U, 2U}) {
    job.id = JobId{id};
    job.adopts_epochs = id == 1;  // as in replay, where a contribution needs no join
    if (id == 2) {
      job.format = Format::plain;
      job.values = ValueType::int32;
      job.group = Ipv4Address{{239, 0, 0, 1}};
    }
    Mitigation::install(program.add_job(job),
                        {.policy = PolicyKind::adaptive, .timeout = 200ms, .timer_threads = 1});
  }
}

void parse_as_a_worker(Bytes payload) {
  const auto datagram = Datagram::parse(payload);
  if (!datagram) return;
  Offer::decode(datagram->message, datagram->values);
  Refusal::decode(datagram->values);
  ResultGone::decode(datagram->values);
}

void play(Bytes input) {
  VirtualClock clock;
  FramePool frames;
  AnalyzingPort analyzer{clock};
  Switch core{clock, frames, {.address = SwitchAddress{.ip = root_ip}}};
  core.attach(Port{1}, analyzer);
  add_jobs(core.load<Aggregate>(BridgeSettings{.stations = 4}));

  while (input.size() >= 3) {
    const unsigned options = input[0];
    const std::size_t size =
        std::min<std::size_t>(Field<std::uint16_t>{1}.get(input), input.size() - 3);
    const Bytes payload = input.subspan(3, std::min<std::size_t>(size, 60'000));
    input = input.subspan(3 + size);
    parse_as_a_worker(payload);

    Frame frame = make_datagram(frames, to_root, {}, frames.payload(payload));
    const std::size_t cut = std::min<std::size_t>(frame.size(), std::size_t{5} * (options & 0x0FU));
    frame = frames.frame({}, frame.slice(0, frame.size() - cut));
    frame.marks().bytes_cut = static_cast<std::uint32_t>(cut);
    analyzer.analysis.observe(clock.now(), frame);
    core.ingress().receive(Port{1}, std::move(frame));
    core.ingress().end_batch();
    // Time enough for a job to forget, and no more: each tick slows the fuzzer.
    clock.run_until(std::min(clock.now() + ((options >> 4U) * (options >> 4U) * 25ms), Time{12s}));
  }
  analyzer.analysis.finish();

  const Ledger& ledger = core.ledger();
  if (ledger.in_flight() != 0 || ledger.dropped.of("program_exception") != 0 ||
      ledger.dropped.of("xtxn_budget") != 0 || core.timer_counters().failed_ticks.total() != 0) {
    std::abort();
  }
}

}  // namespace
}  // namespace triode

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  triode::play({data, size});
  return 0;
}

#include "triode/emu_core/fabric/link.hpp"

#include <numeric>

#include "tests/support/check.hpp"
#include "triode/emu_core/net/datagram.hpp"

namespace triode::test {
namespace {

using namespace std::chrono_literals;

// Each frame takes 1,000 bytes, and so 1 us, on this link.
struct MarkingLink {
  static constexpr BitRate rate{8'000'000'000};

  explicit MarkingLink(const LinkSettings& settings)
      : link{clock,
             settings,
             seed,
             {.receive = [this](const Frame& frame) { note(frame); }, .end_batch = [] {}}} {}

  void note(const Frame& frame) {
    const std::vector<std::uint8_t> bytes = frame.to_vector();
    CHECK(present(DatagramView::parse(bytes)).ip.header_is_intact());
    arrivals.push_back(clock.now() - origin);
    marked.push_back(ecn_of(bytes) == Ecn::congestion);
  }

  // In one piece, as a live port delivers it.
  void send(Ecn ecn, int count = 1) {
    const auto bytes =
        make_datagram(frames, {.ecn = ecn}, {}, Payload::length_only(934)).to_vector();
    for (int i = 0; i < count; ++i) link.send(frames.frame(bytes));
  }

  VirtualClock clock;
  Time origin = clock.now();
  FramePool frames;
  std::seed_seq seed;
  std::vector<Duration> arrivals;
  std::vector<bool> marked;
  Link link;
};

TEST_CASE("with a threshold, a link marks the capable frames that find so much ahead of them") {
  MarkingLink wire{{.rate = MarkingLink::rate, .ecn_threshold = ByteSize{2000}}};
  wire.send(Ecn::capable_0, 3);
  wire.send(Ecn::not_capable);
  wire.send(Ecn::capable_1);
  wire.clock.run_for(1s);
  CHECK(wire.marked == std::vector{false, false, true, false, true});
  CHECK(wire.link.counters().marks == 2);
  CHECK(std::ranges::max(wire.link.counters().queue.bins()) == 4000);
}

TEST_CASE("by default, a standing queue of ECT(1) is marked, unless others hold most of it") {
  const auto marks_with = [](int own, int others, Duration period) {
    MarkingLink wire{{.rate = MarkingLink::rate}};
    for (int i = 0; i < 200; ++i) {
      wire.send(Ecn::capable_1, own);
      wire.send(Ecn::not_capable, others);
      wire.clock.run_for(period);
    }
    return wire.link.counters().marks;
  };
  CHECK(marks_with(200, 0, 201us) == 0);
  CHECK(marks_with(10, 0, 8us) > 1000);
  CHECK(marks_with(3, 7, 8us) == 0);
}

TEST_CASE("frames that wait take a link's new rate and delay, and keep their order") {
  MarkingLink wire{{.rate = MarkingLink::rate, .delay = 10us}};
  wire.send(Ecn::not_capable, 4);
  wire.clock.run_for(1500ns);
  wire.link.change({.rate = BitRate{800'000'000}, .delay = 1us});
  wire.send(Ecn::not_capable);
  wire.clock.run_for(1s);
  CHECK(wire.arrivals == std::vector<Duration>{11us, 11us, 17'500ns, 27'500ns, 37'500ns});
}

TEST_CASE("a time series keeps its sum in a bounded number of bins") {
  TimeSeries series{TimeSeries::Keep::sum};
  for (int i = 0; i < 10'000; ++i) series.add(Time{5s} + (i * 1ms), 3);
  CHECK(series.start() == Time{5s});
  CHECK(series.width() == 20'480us);
  CHECK(series.bins().front() == 3 * 21);
  CHECK(std::accumulate(series.bins().begin(), series.bins().end(), std::uint64_t{0}) == 30'000);
}

}  // namespace
}  // namespace triode::test

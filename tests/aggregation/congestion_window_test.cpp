#include "triode/aggregation/worker/congestion_window.hpp"

#include "tests/support/check.hpp"

namespace triode::test {
namespace {

using namespace std::chrono_literals;

// The gap once losses have cut the window as far as they can, where every block took `sample`.
Duration narrowest_gap(Duration joining, Duration sample) {
  CongestionWindow window{{.window = 8}, joining};
  RoundTrips round_trips{joining};
  Time now{1s};
  round_trips.on_sample(now, now + sample);
  for (int loss = 0; loss < 40; ++loss) {
    round_trips.on_sample(now, now + (2 * round_trips.base()));
    now += 2 * round_trips.base();
    window.on_loss(now, round_trips, now);
  }
  REQUIRE(window.size() == 1.0 / 16);
  return window.pacing_gap(round_trips);
}

TEST_CASE("waiting for other workers does not slow a worker's pacing without end") {
  CHECK(narrowest_gap(50us, 400ms) == 16 * 5200us);
  CHECK(narrowest_gap(200ms, 400ms) == 250ms);
}

TEST_CASE("nor does it lengthen a worker's timers without end") {
  RoundTrips round_trips{50us};
  Time now{1s};
  for (int block = 0; block < 100; ++block) {
    const Time sent = std::exchange(now, now + (3 * round_trips.longest()));
    round_trips.on_sample(sent, now);
    if (block % 2 == 1) round_trips.on_answer(60us);
  }
  CHECK(round_trips.longest() == 240us);
}

}  // namespace
}  // namespace triode::test

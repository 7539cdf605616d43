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
  for (int loss = 0; loss < 12; ++loss) {
    round_trips.on_sample(now, now + (100 * sample));
    now += 100 * sample;
    window.on_loss(now, round_trips, now);
  }
  REQUIRE(window.size() == 1.0 / 16);
  return window.pacing_gap(round_trips);
}

TEST_CASE("waiting for other workers does not slow a worker's pacing without end") {
  CHECK(narrowest_gap(50us, 400ms) == 16 * 5200us);
  CHECK(narrowest_gap(200ms, 400ms) == 250ms);
}

}  // namespace
}  // namespace triode::test

#include <rapidcheck.h>

#include <algorithm>

#include "tests/support/check.hpp"
#include "triode/emu_core/keyed_rng.hpp"
#include "triode/photonics/fibre/operation.hpp"
#include "triode/photonics/serving/accelerator_cores.hpp"

namespace triode::test {
namespace {

using namespace photonics;

TEST_CASE("cores end a layer when they would if each task were dealt out alone") {
  CHECK(rc::check([](std::uint64_t seed) {
    KeyedRng rng{seed};
    std::vector<double> free_at(1 + rng.below(20));
    AcceleratorCores cores{free_at.size()};
    std::size_t next = 0;
    double now = 0;
    for (int layer = 0; layer < 50; ++layer) {
      now += static_cast<double>(rng.below(20));
      const std::size_t tasks = 1 + rng.below(rng.below(2) == 0 ? 4 : 50);
      const auto length = static_cast<double>(1 + rng.below(9));
      double end = 0;
      for (std::size_t task = 0; task < tasks; ++task) {
        double& core = free_at[next++ % free_at.size()];
        core = std::max(core, now) + length;
        end = std::max(end, core);
      }
      RC_ASSERT(cores.schedule(Seconds{now}, tasks, Seconds{length}).count() == end);
    }
  }));
}

TEST_CASE("a transponder's operations give what is worked out by hand") {
  // 50 + 25 - 0, then 199 + 99 + 2, which is clamped.
  const DotProduct dot{.inputs = 3, .weights = {64, -64, -1, 255, -255, 255}};
  CHECK(Operation{"", dot}.apply({200, -100, 3}) == Values{75, 255});
  CHECK(Operation{"", DotProduct{3, dot.weights, 1}}.apply({-200, 100, -3}) == Values{-38, -150});

  const Operation match{"", PatternMatch{.pattern = {10, -10}, .tolerance = 2}};
  CHECK(match.apply({12, -8, 10, -13, 10, -10}) == Values{255, 0, 0, 0, 255});
  CHECK(match.outputs_for(6) == 5);
  CHECK(!match.outputs_for(1));

  using enum NonlinearFunction;
  CHECK(Operation{"", relu}.apply({-255, 0, 32}) == Values{0, 0, 32});
  CHECK(Operation{"", step}.apply({-255, 0, 32}) == Values{0, 0, 255});
  CHECK(Operation{"", sigmoid}.apply({-255, 0, 32}) == Values{0, 128, 186});
}

}  // namespace
}  // namespace triode::test

#include "triode/photonics/datapath/datapath.hpp"

#include <fmt/format.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tests/support/check.hpp"

namespace triode::test {
namespace {

using namespace photonics;
using Numbers = std::vector<std::int32_t>;

// Whole weights from -255 to 255, which the model's scale gives back as they are.
struct WholeNetwork {
  WholeNetwork(std::vector<std::size_t> its_widths, KeyedRng rng) : widths{std::move(its_widths)} {
    for (std::size_t layer = 1; layer < widths.size(); ++layer) {
      std::ranges::generate(weights.emplace_back(widths[layer - 1] * widths[layer]),
                            [&] { return static_cast<std::int32_t>(rng.below(511)) - 255; });
    }
  }

  [[nodiscard]] DenseModel model() const {
    std::vector<StoredTensor> tensors;
    tensors.reserve(weights.size());
    for (std::size_t layer = 0; layer < weights.size(); ++layer) {
      tensors.push_back({.name = fmt::format("{}.weight", layer),
                         .shape = {widths[layer + 1], widths[layer]},
                         .bytes = bytes_of(std::span{weights[layer]}),
                         .value_size = 4,
                         .decode = [](Bytes bytes) {
                           std::int32_t weight = 0;
                           std::memcpy(&weight, bytes.data(), sizeof weight);
                           return weight / 255.0;
                         }});
    }
    return {tensors, "test"};
  }

  [[nodiscard]] Numbers outputs(Numbers values) const {
    for (std::size_t layer = 0; layer < weights.size(); ++layer) {
      Numbers sums(widths[layer + 1]);
      for (std::size_t i = 0; i < weights[layer].size(); ++i) {
        sums[i / values.size()] += values[i % values.size()] * weights[layer][i] / 256;
      }
      int largest = 0;
      for (int& sum : sums) {
        if (layer + 1 < weights.size()) sum = std::max(sum, 0);
        largest = std::max(largest, std::abs(sum));
      }
      const double factor = std::exp2(7 - std::floor(std::log2(std::max(largest, 1))));
      for (int& sum : sums) sum = static_cast<int>(std::floor(sum * factor));
      values = sums;
    }
    return values;
  }

  std::vector<std::size_t> widths;
  std::vector<Numbers> weights;
};

std::size_t rounded_up(std::size_t count, std::size_t each) { return (count + each - 1) / each; }

TEST_CASE(
    "the datapath gives plain arithmetic's outputs, in the cycles that its targets add up to") {
  CHECK(rc::check([](std::uint64_t seed) {
    KeyedRng rng{seed};
    const DatapathSettings settings{.wavelengths = 1 + rng.below(9),
                                    .optical_delay = rng.below(100)};
    Datapath datapath{settings};
    // Several models in turn, as only the settings may carry anything from one to the next.
    for (int turn = 0; turn < 3; ++turn) {
      std::vector<std::size_t> widths(2 + rng.below(3));
      std::ranges::generate(widths, [&] { return 1 + rng.below(50); });
      const WholeNetwork network{widths, KeyedRng{rng.next()}};
      std::vector<std::uint8_t> input(widths.front());
      std::ranges::generate(input, [&] { return static_cast<std::uint8_t>(rng.next()); });

      std::size_t cycles = 0;
      for (std::size_t layer = 1; layer < widths.size(); ++layer) {
        cycles +=
            10 + rounded_up(settings.optical_delay, 16) +
            (rounded_up(widths[layer - 1], 16) * rounded_up(widths[layer], settings.wavelengths));
      }
      const Inference inference = datapath.infer(network.model(), input, rng);
      RC_ASSERT(inference.outputs == network.outputs({input.begin(), input.end()}));
      RC_ASSERT(inference.cycles.count == cycles);
    }
  }));
}

TEST_CASE("a dark input gives zeros, noise or none, and the first class") {
  Datapath datapath{{.noise = 50}};
  const Inference inference = datapath.infer(WholeNetwork{{3, 4, 2}, KeyedRng{1}}.model(),
                                             std::vector<std::uint8_t>(3), KeyedRng{1});
  CHECK(inference.outputs == Numbers{0, 0});
  CHECK(inference.best() == 0);
}

TEST_CASE("noise has its sigma, keeps each sign, and stays within 8 bits") {
  KeyedRng rng{1};
  Numbers values(20'000, -100);
  add_noise(values, 5, rng);
  double sum = 0;
  double squares = 0;
  for (const int value : values) {
    sum += value + 100;
    squares += (value + 100) * (value + 100);
  }
  CHECK(std::abs(sum / 20'000) < 0.1);
  CHECK(std::sqrt(squares / 20'000) == doctest::Approx(5).epsilon(0.02));

  add_noise(values, 200, rng);
  CHECK(std::ranges::min(values) == -255);
  CHECK(std::ranges::max(values) == 0);
}

}  // namespace
}  // namespace triode::test

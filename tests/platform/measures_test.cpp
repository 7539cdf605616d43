#include <doctest/doctest.h>

#include <cmath>

#include "triode/platform/formats/measures_report.hpp"

namespace triode::test {
namespace {

TEST_CASE("a long distribution keeps its weight when it is pooled with a short one") {
  constexpr int many = 900'000;
  Measures large;
  Measures small;
  for (int i = 0; i < many; ++i) large.sample("x", i);
  for (int i = 0; i < many / 18; ++i) small.sample("x", -1);
  CHECK(large.distributions().at("x").kept.size() == Measures::max_samples_kept);
  const auto all =
      MeasuresReport::of(std::array{MeasuresRecord::of(large), MeasuresRecord::of(small)})
          .distributions.at("x");
  CHECK(all.count == 950'000);
  CHECK(all.min == -1);
  CHECK(all.max == many - 1);
  CHECK(all.p50 == doctest::Approx(425'000).epsilon(0.02));
  CHECK(all.p99 == doctest::Approx(890'500).epsilon(0.005));
}

TEST_CASE("measures refuse what a report could not hold") {
  Measures measures;
  CHECK_THROWS_AS(measures.set("x", std::nan("")), std::invalid_argument);
  CHECK_THROWS_AS(measures.sample("x", INFINITY), std::invalid_argument);
  CHECK_THROWS_AS(measures.count(""), std::invalid_argument);
  measures.count("x");
  CHECK_THROWS_AS(measures.set("x", 1), std::invalid_argument);
  while (measures.size() < Measures::max_names) measures.count(std::to_string(measures.size()));
  CHECK_THROWS_AS(measures.count("more"), std::invalid_argument);
}

}  // namespace
}  // namespace triode::test

#include "triode/photonics/fibre/operation.hpp"

#include <algorithm>
#include <cmath>

#include "triode/photonics/datapath/core.hpp"

namespace triode::photonics {
namespace {

constexpr std::int16_t lit = brightest;
constexpr double sigmoid_width = 32;  // makes it nearly flat at the ends of the range

constexpr Field<std::uint32_t> number_field{0};
constexpr Field<std::int16_t> value_field(std::size_t index) {
  return {ComputeRequest::size_for(index)};
}

int signed_product(int one, int other) {
  const int magnitude = optical_product(static_cast<std::uint8_t>(std::abs(one)),
                                        static_cast<std::uint8_t>(std::abs(other)));
  return (one < 0) != (other < 0) ? -magnitude : magnitude;
}

Values applied(const DotProduct& dot, const Values& values) {
  Values results;
  for (std::size_t row = 0; row < dot.weights.size(); row += dot.inputs) {
    int sum = 0;
    for (std::size_t i = 0; i < dot.inputs; ++i)
      sum += signed_product(values.at(i), dot.weights[row + i]);
    results.push_back(static_cast<std::int16_t>(std::clamp<int>(sum >> dot.shift, -lit, lit)));
  }
  return results;
}

Values applied(const PatternMatch& match, const Values& values) {
  const auto is_near = [&](int one, int other) { return std::abs(one - other) <= match.tolerance; };
  Values results;
  for (std::size_t at = 0; at + match.pattern.size() <= values.size(); ++at) {
    const auto part = std::span{values}.subspan(at, match.pattern.size());
    results.push_back(std::ranges::equal(part, match.pattern, is_near) ? lit : std::int16_t{0});
  }
  return results;
}

Values applied(NonlinearFunction function, Values values) {
  for (std::int16_t& value : values) {
    switch (function) {
      case NonlinearFunction::relu:
        value = std::max<std::int16_t>(value, 0);
        break;
      case NonlinearFunction::step:
        value = value > 0 ? lit : std::int16_t{0};
        break;
      case NonlinearFunction::sigmoid:
        value =
            static_cast<std::int16_t>(std::lround(lit / (1 + std::exp(-value / sigmoid_width))));
        break;
    }
  }
  return values;
}

}  // namespace

std::int16_t random_value(KeyedRng& rng) {
  return static_cast<std::int16_t>(static_cast<int>(rng.below((2 * lit) + 1)) - lit);
}

std::optional<std::size_t> Operation::outputs_for(std::size_t inputs) const {
  if (const auto* dot = std::get_if<DotProduct>(&action)) {
    return inputs == dot->inputs ? std::optional{dot->weights.size() / inputs} : std::nullopt;
  }
  if (const auto* match = std::get_if<PatternMatch>(&action)) {
    const std::size_t length = match->pattern.size();
    return inputs >= length ? std::optional{inputs - length + 1} : std::nullopt;
  }
  return inputs;
}

Values Operation::apply(const Values& values) const {
  return std::visit([&](const auto& own) { return applied(own, values); }, action);
}

ComputeRequest ComputeRequest::decode(Bytes payload) {
  ComputeRequest request{.number = number_field.get(payload)};
  while (size_for(request.values.size() + 1) <= payload.size()) {
    request.values.push_back(value_field(request.values.size()).get(payload));
  }
  return request;
}

std::vector<std::uint8_t> ComputeRequest::encode() const {
  std::vector<std::uint8_t> payload(size_for(values.size()));
  number_field.set(payload, number);
  for (std::size_t i = 0; i < values.size(); ++i) value_field(i).set(payload, values[i]);
  return payload;
}

}  // namespace triode::photonics

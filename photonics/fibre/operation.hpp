// The operations that a transponder can apply to the values in a passing packet.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "triode/emu_core/keyed_rng.hpp"
#include "triode/emu_core/net/bytes.hpp"

namespace triode::photonics {

// Each is a sign and an 8-bit magnitude: -255 to 255.
using Values = std::vector<std::int16_t>;

std::int16_t random_value(KeyedRng& rng);

enum class Primitive : std::uint8_t { dot, match, nonlinear };

// For each row of weights: the sum of the core's products, shifted right and clamped.
struct DotProduct {
  std::size_t inputs = 1;
  Values weights;  // row by row
  unsigned shift = 0;
};

// For each position: 255 if the pattern starts there, with each value within the tolerance; else 0.
struct PatternMatch {
  Values pattern;
  int tolerance = 0;
};

enum class NonlinearFunction : std::uint8_t { relu, step, sigmoid };

struct Operation {
  [[nodiscard]] Primitive primitive() const { return static_cast<Primitive>(action.index()); }
  // The number of outputs. Empty if the operation cannot take that many inputs.
  [[nodiscard]] std::optional<std::size_t> outputs_for(std::size_t inputs) const;
  // outputs_for() must accept the number of values.
  [[nodiscard]] Values apply(const Values& values) const;

  std::string name;
  std::variant<DotProduct, PatternMatch, NonlinearFunction> action;  // in the order of Primitive
};

// A UDP payload: the request's number in 32 bits, and 16 for each value.
struct ComputeRequest {
  static constexpr std::size_t size_for(std::size_t values) { return 4 + (2 * values); }
  static ComputeRequest decode(Bytes payload);
  [[nodiscard]] std::vector<std::uint8_t> encode() const;

  std::uint32_t number = 0;
  Values values;
};

}  // namespace triode::photonics

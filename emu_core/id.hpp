// Public header. A strongly typed integer id, so that one kind of id cannot be passed as another.
#pragma once

#include <compare>
#include <concepts>
#include <cstdint>

namespace triode {

template <class Kind>
class Id {
 public:
  constexpr Id() = default;
  constexpr explicit Id(std::integral auto value) : value_{static_cast<std::uint32_t>(value)} {}

  [[nodiscard]] constexpr std::uint32_t value() const { return value_; }
  constexpr auto operator<=>(const Id&) const = default;

 private:
  std::uint32_t value_ = 0;
};

}  // namespace triode

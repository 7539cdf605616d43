// The macro and the types with which a struct declares its JSON form, for Json to write and read.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

// Lists a struct's members in the order in which they are written. A member's name is its key, less
// any underscore at its end.
#define TRIODE_JSON_FIELDS(...)                               \
  static constexpr std::string_view json_keys = #__VA_ARGS__; \
  auto json_fields() { return std::tie(__VA_ARGS__); }        \
  [[nodiscard]] auto json_fields() const { return std::tie(__VA_ARGS__); }
#define TRIODE_NO_JSON_FIELDS                    \
  static constexpr std::string_view json_keys{}; \
  static std::tuple<> json_fields() { return {}; }

namespace triode {

// An empty std::optional is written as null. With an empty one of these, the key is left out.
template <class T>
struct Omittable : std::optional<T> {
  using std::optional<T>::optional;
  Omittable(std::optional<T> given) : std::optional<T>{std::move(given)} {}
};

// A struct whose members, if it is there, are written among those of the struct that holds it.
template <class T>
struct Inlined : std::optional<T> {
  using std::optional<T>::optional;
};

// An object whose keys are known only at run time, and keep their order.
template <class T>
using NamedValues = std::vector<std::pair<std::string, T>>;

using JsonScalar =
    std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string>;

}  // namespace triode

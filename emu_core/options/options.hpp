// Public header. A program's options: the config's [program] table, and any
// `--set program.key=value`.
//
// An option may be a bool, an integer, a floating-point number, a std::string, a Duration, a
// ByteSize, a Port, or any type with `static T parse(std::string_view)`, as the addresses have.
// A bad value, or a key that the constructor never asks for, stops the switch with an error that
// gives the file, the line and the key.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "triode/emu_core/fabric/port.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

class Options {
 public:
  // The option's value, or `fallback` if it is absent.
  template <class T>
  [[nodiscard]] T get(std::string_view key, const T& fallback) const {
    return find<T>(key).value_or(fallback);
  }
  [[nodiscard]] std::string get(std::string_view key, const char* fallback) const {
    return get(key, std::string{fallback});
  }
  template <class Count, class Unit>
  [[nodiscard]] Duration get(std::string_view key,
                             const std::chrono::duration<Count, Unit>& fallback) const {
    return find<Duration>(key).value_or(std::chrono::round<Duration>(fallback));
  }

  template <class T>
  [[nodiscard]] std::optional<T> find(std::string_view key) const {
    std::optional<T> value;
    read(key, false, [&](std::string_view text) { value = parse<T>(text); });
    return value;
  }

  template <class T>
  [[nodiscard]] T require(std::string_view key) const {
    std::optional<T> value = find<T>(key);
    if (!value) fail(key, "the program needs this option; add it");
    return std::move(*value);
  }

  // list() and tables() return an empty vector if the key is absent.
  template <class T>
  [[nodiscard]] std::vector<T> list(std::string_view key) const {
    std::vector<T> values;
    read(key, true, [&](std::string_view text) { values.push_back(parse<T>(text)); });
    return values;
  }
  // Each [[program.key]], or the one [program.key].
  [[nodiscard]] std::vector<Options> tables(std::string_view key) const;

  // Refuses an option, for a reason of the program's own.
  [[noreturn]] void fail(std::string_view key, std::string_view problem) const;

  // Reads one value as it would an option's. It throws if the text is bad.
  template <class T>
  static T parse(std::string_view text) {
    using Limits = std::numeric_limits<T>;
    if constexpr (std::same_as<T, bool> || std::same_as<T, std::string> ||
                  std::same_as<T, Duration> || std::same_as<T, ByteSize> || std::same_as<T, Port>) {
      T value{};
      parse_into(value, text);
      return value;
    } else if constexpr (std::unsigned_integral<T>) {
      return static_cast<T>(parse_unsigned(text, Limits::max()));
    } else if constexpr (std::signed_integral<T>) {
      return static_cast<T>(parse_signed(text, Limits::max()));
    } else if constexpr (std::floating_point<T>) {
      return static_cast<T>(parse_real(text, Limits::max()));
    } else if constexpr (requires { T::parse(text); }) {
      return T::parse(text);
    } else {
      static_assert(
          requires(const T& id) { id.value(); },
          "give this type a `static T parse(std::string_view)`");
      return T{parse_unsigned(text, UINT32_MAX)};
    }
  }

 private:
  friend class OptionReader;
  struct Source;

  explicit Options(std::shared_ptr<Source> source) : source_{std::move(source)} {}

  void read(std::string_view key, bool is_list,
            const std::function<void(std::string_view text)>& take) const;

  static void parse_into(bool& value, std::string_view text);
  static void parse_into(std::string& value, std::string_view text);
  static void parse_into(Duration& value, std::string_view text);
  static void parse_into(ByteSize& value, std::string_view text);
  static void parse_into(Port& value, std::string_view text);
  static std::uint64_t parse_unsigned(std::string_view text, std::uint64_t max);
  static std::int64_t parse_signed(std::string_view text, std::int64_t max);
  static double parse_real(std::string_view text, double max);

  std::shared_ptr<Source> source_;
};

}  // namespace triode

#include "triode/emu_core/time/quantities.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>
#include <span>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {
namespace {

struct Unit {
  std::string_view name;
  double factor;
};

constexpr auto time_units = std::to_array<Unit>({
    {"ns", 1},
    {"nsec", 1},
    {"nanosecond", 1},
    {"nanoseconds", 1},
    {"us", 1e3},
    {"usec", 1e3},
    {"microsecond", 1e3},
    {"microseconds", 1e3},
    {"\u00b5s", 1e3},
    {"\u03bcs", 1e3},
    {"ms", 1e6},
    {"msec", 1e6},
    {"millisecond", 1e6},
    {"milliseconds", 1e6},
    {"s", 1e9},
    {"sec", 1e9},
    {"secs", 1e9},
    {"second", 1e9},
    {"seconds", 1e9},
    {"min", 60e9},
    {"mins", 60e9},
    {"minute", 60e9},
    {"minutes", 60e9},
    {"h", 3600e9},
    {"hr", 3600e9},
    {"hour", 3600e9},
    {"hours", 3600e9},
});

constexpr auto size_units = std::to_array<Unit>({
    {"", 1},
    {"B", 1},
    {"byte", 1},
    {"bytes", 1},
    {"kB", 1e3},
    {"MB", 1e6},
    {"GB", 1e9},
    {"TB", 1e12},
    {"KiB", 0x1p10},
    {"MiB", 0x1p20},
    {"GiB", 0x1p30},
    {"TiB", 0x1p40},
});

constexpr auto frequency_units =
    std::to_array<Unit>({{"THz", 1e12}, {"GHz", 1e9}, {"MHz", 1e6}, {"kHz", 1e3}, {"Hz", 1}});

constexpr auto rate_units = std::to_array<Unit>(
    {{"Tbit/s", 1e12}, {"Gbit/s", 1e9}, {"Mbit/s", 1e6}, {"kbit/s", 1e3}, {"bit/s", 1}});

// About three years or a hundred petabytes: sums of a few such quantities still fit in 63 bits.
constexpr double max_quantity = 1e17;

// Word processors put no-break spaces between a number and its unit.
std::string_view trimmed(std::string_view text) {
  constexpr std::array<std::string_view, 4> blanks{" ", "\t", "\u00a0", "\u202f"};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const auto blank : blanks) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::optional<double> in_base_units(std::string_view text, std::span<const Unit> units) {
  text = trimmed(text);
  double number = 0;
  const auto* end = std::to_address(text.end());
  const auto [rest, error] = std::from_chars(std::to_address(text.begin()), end, number);
  if (error != std::errc{} || !std::isfinite(number)) return std::nullopt;

  const auto name = trimmed({rest, end});
  const auto unit = std::ranges::find_if(
      units, [&](const Unit& known) { return boost::algorithm::iequals(known.name, name); });
  if (unit == units.end()) return std::nullopt;
  // "1.000" bytes may mean a thousand, and there is no part of a byte or of a nanosecond.
  if (unit->factor == 1 && text.find('.') != std::string_view::npos && !text.ends_with(".0"))
    return std::nullopt;
  if (number < 0) throw InputError{fmt::format("'{}' is negative; give zero or more", text)};
  if (number * unit->factor > max_quantity) {
    throw InputError{fmt::format("'{}' is too large", text)};
  }
  return std::round(number * unit->factor);
}

bool counts_bits(std::string_view size) {
  return size.ends_with('b') && size.find_first_of("KMGT") != std::string_view::npos;
}

std::string in_largest_unit(double amount, std::span<const Unit> largest_first) {
  const auto unit = std::find_if(largest_first.begin(), largest_first.end() - 1,
                                 [&](const Unit& known) { return amount >= known.factor; });
  return fmt::format("{:.4g} {}", amount / unit->factor, unit->name);
}

}  // namespace

Duration parse_duration(std::string_view text) {
  const auto nanoseconds = in_base_units(text, time_units);
  if (!nanoseconds) {
    throw InputError{
        fmt::format("'{}' is not a time; give a number and a unit (us, ms, s, min, h, or whole "
                    "ns), such as 10ms",
                    text)};
  }
  return Duration{static_cast<Duration::rep>(*nanoseconds)};
}

ByteSize parse_size(std::string_view text) {
  const auto bytes = in_base_units(text, size_units);
  if (!bytes || counts_bits(trimmed(text))) {
    throw InputError{fmt::format(
        "'{}' is not a size; give bytes, or a number and a unit (kB, MB, GB, KiB, MiB, GiB)",
        text)};
  }
  return ByteSize{static_cast<std::uint64_t>(*bytes)};
}

Frequency parse_frequency(std::string_view text) {
  const auto hertz = in_base_units(text, frequency_units);
  if (!hertz) {
    throw InputError{fmt::format(
        "'{}' is not a frequency; give a number and a unit (MHz, GHz), such as 1.2GHz", text)};
  }
  return Frequency{static_cast<std::uint64_t>(*hertz)};
}

BitRate parse_rate(std::string_view text) {
  // A capital B would mean bytes, so it is refused and not guessed at.
  const std::string_view whole = trimmed(text);
  for (const std::string_view ending :
       {"bps", "b/s", "bit/s", "bits/s", "bit/sec", "bits/sec", "bit", "bits"}) {
    if (!whole.ends_with(ending)) continue;
    const std::string usual = std::string{whole.substr(0, whole.size() - ending.size())} + "bit/s";
    if (const auto rate = in_base_units(usual, rate_units)) {
      return BitRate{static_cast<std::uint64_t>(*rate)};
    }
  }
  throw InputError{fmt::format(
      "'{}' is not a rate; give a number and a unit of bits, such as 100Mbps or 10 Gbit/s", text)};
}

std::string to_string(BitRate rate) {
  return in_largest_unit(static_cast<double>(rate.bits_per_second), rate_units);
}

std::string to_string(Frequency frequency) {
  return in_largest_unit(static_cast<double>(frequency.hertz), frequency_units);
}

std::string to_string(Duration duration) {
  constexpr auto units =
      std::to_array<Unit>({{"h", 3600e9}, {"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}});
  return in_largest_unit(static_cast<double>(duration.count()), units);
}

std::string to_string(ByteSize size) {
  constexpr auto units = std::to_array<Unit>({{"GB", 1e9}, {"MB", 1e6}, {"kB", 1e3}, {"B", 1}});
  return in_largest_unit(static_cast<double>(size.bytes), units);
}

}  // namespace triode

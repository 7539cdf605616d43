// Parses and prints quantities as people write them: "10ms", "1.5 s", "98MB", "64 MiB".
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include "triode/emu_core/time/units.hpp"

namespace triode {

// The number that `text` spells, or nothing if it holds anything else as well.
template <class Number>
std::optional<Number> whole_text_as(std::string_view text) {
  Number number{};
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && rest == text.end() ? std::optional{number} : std::nullopt;
}

// These throw an InputError that quotes the text and says what would be accepted.
Duration parse_duration(std::string_view text);
ByteSize parse_size(std::string_view text);
Frequency parse_frequency(std::string_view text);
BitRate parse_rate(std::string_view text);

std::string to_string(Duration duration);
std::string to_string(ByteSize size);
std::string to_string(Frequency frequency);
std::string to_string(BitRate rate);

inline double in_milliseconds(Duration duration) {
  return std::chrono::duration<double, std::milli>{duration}.count();
}

}  // namespace triode

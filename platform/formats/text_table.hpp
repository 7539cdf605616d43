// Tables of text with aligned columns, for people to read.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "triode/platform/formats/json_fields.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode {

using Row = std::vector<std::string>;

// A value as a table shows it. An empty optional is a dash.
template <class T>
std::string cell(const T& value) {
  if constexpr (requires { value.has_value(); }) {
    return value ? cell(*value) : "-";
  } else if constexpr (requires { value.value(); }) {
    return cell(value.value());
  } else if constexpr (std::is_enum_v<T>) {
    return std::string{word_for(value, words_of(value))};
  } else {
    return fmt::format("{}", value);
  }
}

template <class... T>
Row cells(const T&... values) {
  return {cell(values)...};
}

std::string scalar_text(const JsonScalar& value, std::string_view if_null = "null");
std::string percent(std::optional<double> share);

// No row may be longer than the first.
std::string aligned(const std::vector<Row>& rows);

}  // namespace triode

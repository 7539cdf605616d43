// doctest, and a few helpers for checking optional values and error messages.
#pragma once

#include <doctest/doctest.h>

#include <chrono>
#include <optional>
#include <stdexcept>
#include <string>

namespace triode::test {

using namespace std::chrono_literals;

template <class T>
T present(std::optional<T> value) {
  if (!value) throw std::logic_error{"an expected value is absent"};
  return std::move(*value);
}

// What the action's exception says, or "no error".
template <class Error, class Action>
std::string error_from(const Action& action) {
  try {
    static_cast<void>(action());
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

inline void check_mentions(const std::string& text, const std::string& part) {
  CHECK_MESSAGE(text.find(part) != std::string::npos, "'", text, "' lacks '", part, "'");
}

}  // namespace triode::test

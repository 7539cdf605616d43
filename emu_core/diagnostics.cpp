#include "triode/emu_core/diagnostics.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <iostream>
#include <system_error>

namespace triode {

void throw_system_error(std::string_view action) {
  const int error_number = errno;
  throw RunError{fmt::format("cannot {}: {}", action, error_text(error_number))};
}

std::string error_text(int error_number) { return std::generic_category().message(error_number); }

// Each line is one write, so that the lines of processes that share a terminal do not interleave.
void log_note(std::string_view text) { std::cerr << fmt::format("triode: {}\n", text); }

void log_warning(std::string_view text) { log_note(fmt::format("warning: {}", text)); }

}  // namespace triode

#include "triode/emu_core/diagnostics.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <atomic>
#include <cerrno>
#include <iostream>
#include <system_error>

namespace triode {
namespace {

std::atomic<LogStyle>& log_style() {
  static std::atomic<LogStyle> style{LogStyle{}};
  return style;
}

std::string time_stamp() {
  using namespace std::chrono;
  const auto now = system_clock::now();
  return fmt::format("{:%FT%T}.{:03}Z ", fmt::gmtime(system_clock::to_time_t(now)),
                     (now.time_since_epoch() / milliseconds{1}) % 1000);
}

// Each line is one write, so that the lines of processes that share a terminal do not interleave.
void log_line(LogLevel level, std::string_view label, std::string_view text) {
  const LogStyle style = log_style();
  if (level < style.least) return;
  std::cerr << fmt::format("{}triode: {}{}\n", style.has_times ? time_stamp() : "", label, text);
}

}  // namespace

void throw_system_error(std::string_view action) {
  const int error_number = errno;
  throw RunError{fmt::format("cannot {}: {}", action, error_text(error_number))};
}

std::string error_text(int error_number) { return std::generic_category().message(error_number); }

void set_log_style(LogStyle style) { log_style() = style; }

void log_debug(std::string_view text) { log_line(LogLevel::debug, "debug: ", text); }
void log_note(std::string_view text) { log_line(LogLevel::info, "", text); }
void log_warning(std::string_view text) { log_line(LogLevel::warning, "warning: ", text); }
void log_error(std::string_view text) { log_line(LogLevel::error, "error: ", text); }

}  // namespace triode

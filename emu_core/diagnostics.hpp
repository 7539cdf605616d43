// The two kinds of error that end a command, checks for system calls, and logging.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace triode {

// The user's arguments or input file are at fault. Commands exit with 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The run itself failed. Commands exit with 1.
class RunError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws a RunError of the form "cannot <action>: <what errno says>".
[[noreturn]] void throw_system_error(std::string_view action);

// Passes on a system call's result, or throws as above if it is negative.
template <class Result>
Result checked(Result result, std::string_view action) {
  if (result < 0) throw_system_error(action);
  return result;
}

std::string error_text(int error_number);

enum class LogLevel : std::uint8_t { debug, info, warning, error };

struct alignas(2) LogStyle {
  LogLevel least = LogLevel::info;
  bool has_times = false;
};
// For the whole process, as its standard error is.
void set_log_style(LogStyle style);

// Each writes one line to standard error.
void log_debug(std::string_view text);
void log_note(std::string_view text);
void log_warning(std::string_view text);
void log_error(std::string_view text);

}  // namespace triode

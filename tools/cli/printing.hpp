// Prints a command's report or error, and chooses its exit code.
#pragma once

#include "triode/platform/formats/json.hpp"

namespace triode {

enum class Output : std::uint8_t { table, json };

inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;

// Writes the text to standard output, and any error to the log. Returns the exit code.
int print_text(const std::string& text, const std::optional<std::string>& error, int exit_on_error);

// A report that has an `error` is still printed, and gives `exit_on_error`.
template <class Report, class Tabulate>
int print(const Report& report, Output output, Tabulate table, int exit_on_error = exit_failed) {
  std::optional<std::string> error;
  if constexpr (requires { report.error; }) error = report.error;
  return print_text(output == Output::json ? report_json(report).text(2) + '\n' : table(report),
                    error, exit_on_error);
}

// For a command that failed before it had a report.
int print_failure(const std::string& error, Output output, int exit_code);

inline void log_warnings(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) log_warning(warning);
}

template <class Report, class Tabulate>
int print_with_warnings(const Report& report, Output output, Tabulate table) {
  log_warnings(report.warnings);
  return print(report, output, table);
}

// Runs a command, and turns what it throws into a message and an exit code.
int reporting_errors(Output output, const std::function<int()>& command);

}  // namespace triode

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/tools/report/report.hpp"

namespace triode {

enum class Output : std::uint8_t { table, json };

inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;

using Tabulate = std::string (*)(const Report&);

// Returns the exit code. A report that has an `error` is still printed, and gives `exit_on_error`.
int print(const Report& report, Output output, Tabulate table, int exit_on_error = exit_failed);

// The same, after its `warnings` have gone to standard error.
int print_with_warnings(const Report& report, Output output, Tabulate table);

// Runs a command, and turns what it throws into a message and an exit code.
int reporting_errors(Output output, const std::function<int()>& command);

// The file of this very command, for the processes that it starts.
inline std::filesystem::path own_command() {
  return std::filesystem::read_symlink("/proc/self/exe");
}

// Names the flag in what `parse` throws.
template <class Parse>
auto parse_flag(std::string_view flag, std::string_view text, Parse parse) {
  try {
    return parse(text);
  } catch (const InputError& error) {
    throw InputError{std::string{flag} + ": " + error.what()};
  }
}

}  // namespace triode

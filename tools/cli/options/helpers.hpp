// What all options are declared with. This folder holds only headers, for main.cpp alone, as each
// file that includes CLI11 is slow to compile and to lint.
#pragma once

#include <CLI/CLI.hpp>

#include "triode/emu_core/files/settings.hpp"
#include "triode/tools/cli/commands.hpp"

namespace triode {

inline constexpr std::uint32_t max_iterations = 10'000'000;
inline constexpr std::uint64_t max_seed =
    1'000'000'000'000'000;  // with --explore added, exact in JSON
inline constexpr std::uint64_t max_seeds = 1'000'000'000;

// CLI11 would read the 010 of `seq -w` as octal, and -1 as a very large number.
inline CLI::Validator from(std::uint64_t least, std::uint64_t most) {
  return {[=](std::string& digits) {
            try {
              digits = std::to_string(parse_number<std::uint64_t>(digits, {least, most}));
              return std::string{};
            } catch (const InputError& error) {
              return std::string{error.what()};
            }
          },
          ""};
}

inline CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& purpose,
                             const std::string& example) {
  CLI::App& command = *app.add_subcommand(name, purpose);
  command.footer("Example:\n  " + example);
  command.add_flag("--json")->disable_flag_override()->description(
      "Print the report as one JSON object");
  return command;
}

// A function that adds an option, with `type` as its value's name in the help.
inline auto options_of(CLI::App& command) {
  return [&command](const std::string& flag, auto& value, const std::string& type,
                    const std::string& help) {
    return command.add_option(flag, value, help)->option_text(type);
  };
}

}  // namespace triode

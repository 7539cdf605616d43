// The subcommands of `triode`. Each declares its options and its action in one function below, and
// main.cpp lists those.
#pragma once

#include <CLI/CLI.hpp>

#include "triode/emu_core/pinned.hpp"
#include "triode/tools/cli/printing.hpp"

namespace triode {

inline constexpr std::uint32_t max_worker_iterations = 10'000'000;
// Even with --explore added, a seed is exact in JSON.
inline constexpr std::uint64_t max_seed_argument = 1'000'000'000'000'000;
inline constexpr std::uint64_t max_seeds = 1'000'000'000;

// CLI11 would read the 010 of `seq -w` as octal, and -1 as a very large number.
inline CLI::Validator from(std::uint64_t min, std::uint64_t max) {
  return {[=](std::string& digits) {
            try {
              digits = std::to_string(parse_number<std::uint64_t>(digits, {min, max}));
              return std::string{};
            } catch (const InputError& error) {
              return std::string{error.what()};
            }
          },
          ""};
}

// Keeps the commands' arguments, and finds the action that the command line chose.
class Commands : Pinned {
 public:
  template <class Arguments>
  Arguments& make_arguments() {
    return *std::static_pointer_cast<Arguments>(
        arguments_.emplace_back(std::make_shared<Arguments>()));
  }

  // Adds a command that only has subcommands.
  static CLI::App& add(CLI::App& parent, const std::string& name, const std::string& purpose,
                       const std::string& example) {
    CLI::App& command = *parent.add_subcommand(name, purpose);
    command.footer("Example:\n  " + example);
    command.add_flag("--json")->disable_flag_override()->description(
        "Print the report as one JSON object");
    return command;
  }

  // The action prints a report, and returns the exit code.
  template <class Arguments>
  CLI::App& add(CLI::App& parent, const std::string& name, const std::string& purpose,
                const std::string& example,
                std::type_identity_t<int (*)(const Arguments&, Output)> action,
                Arguments& arguments) {
    // The innermost command's callback comes first.
    return *add(parent, name, purpose, example).callback([this, action, &arguments] {
      if (!chosen_) chosen_ = std::bind_front(action, std::cref(arguments));
    });
  }

  [[nodiscard]] int run(Output output) const { return chosen_(output); }

 private:
  std::vector<std::shared_ptr<void>> arguments_;
  std::function<int(Output)> chosen_;
};

// A function that adds an option, with `type` as its value's name in the help.
inline auto options_of(CLI::App& command) {
  return [&command](const std::string& flag, auto& value, const std::string& type,
                    const std::string& help) {
    return command.add_option(flag, value, help)->option_text(type);
  };
}

void add_demo_command(CLI::App& app, Commands& commands);
void add_run_command(CLI::App& app, Commands& commands);
void add_replay_command(CLI::App& app, Commands& commands);
void add_analyze_command(CLI::App& app, Commands& commands);
void add_sim_command(CLI::App& app, Commands& commands);
void add_sweep_command(CLI::App& app, Commands& commands);
void add_plot_command(CLI::App& app, Commands& commands);
void add_import_command(CLI::App& app, Commands& commands);
void add_lab_command(CLI::App& app, Commands& commands);
void add_plan_command(CLI::App& app, Commands& commands);
void add_build_command(CLI::App& app, Commands& commands);
void add_new_command(CLI::App& app, Commands& commands);
void add_app_command(CLI::App& app, Commands& commands);
void add_ctl_command(CLI::App& app, Commands& commands);
void add_worker_command(CLI::App& app, Commands& commands);
void add_infer_command(CLI::App& app, Commands& commands);
void add_serving_command(CLI::App& app, Commands& commands);

}  // namespace triode

// What each command does with its arguments. Each prints its report and returns its exit code.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace triode {

enum class Output : std::uint8_t { table, json };

inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;

struct SwitchArguments {
  std::optional<std::string> config;
  std::vector<std::string> overrides;
  std::optional<std::string> program;
  std::vector<std::string> ports;
  std::string wait = "3s";
  std::optional<std::string> output;
};

struct WorkerArguments {
  std::string root;
  unsigned job = 1;
  unsigned rank = 0;
  std::uint16_t port = 12'000;
  std::string size = "1MB";
  std::uint32_t iterations = 10;
  std::string compute = "0s";
  std::string pause = "0s";
  std::uint32_t pause_every = 10;
  std::string deadline = "30s";
};

int run_command(const SwitchArguments& arguments, Output output);
int replay_command(const SwitchArguments& arguments, Output output);
int worker_command(const WorkerArguments& arguments, Output output);
int demo_command(Output output);

// Runs a command, and turns what it throws into a message and an exit code.
int reporting_errors(Output output, const std::function<int()>& command);

}  // namespace triode

#include "triode/tools/cli/commands.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/tools/cli/tables.hpp"
#include "triode/tools/lab/demo.hpp"
#include "triode/tools/lab/process.hpp"
#include "triode/tools/report/training_report.hpp"
#include "triode/tools/switch/live.hpp"
#include "triode/tools/switch/replay.hpp"

namespace triode {
namespace {

constexpr int exit_by_signal = 128;

using Table = std::string (*)(const Report&);

// A report that has an `error` is still printed, and then the command fails with `exit_on_error`.
int print(const Report& report, Output output, Table table, int exit_on_error) {
  if (output == Output::json) {
    std::cout << report.dump(2, ' ', false, Report::error_handler_t::replace) << '\n';
  } else if (table != nullptr) {
    std::cout << table(report);
  }
  if (!std::cout.flush()) {
    log_note("error: cannot write the report to standard output");
    return exit_failed;
  }
  if (!report.contains("error")) return 0;
  log_note("error: " + report.at("error").get<std::string>());
  return exit_on_error;
}

template <class Parse>
auto parse_flag(std::string_view flag, std::string_view text, Parse parse) {
  try {
    return parse(text);
  } catch (const InputError& error) {
    throw InputError{fmt::format("{}: {}", flag, error.what())};
  }
}

SwitchConfig config_of(const SwitchArguments& arguments) {
  return SwitchConfig::load(
      {.file = arguments.config, .overrides = arguments.overrides, .program = arguments.program});
}

std::vector<PortSpec> ports_of(const SwitchArguments& arguments) {
  std::vector<PortSpec> ports(arguments.ports.size());
  std::ranges::transform(arguments.ports, ports.begin(), PortSpec::parse);
  return ports;
}

std::size_t parse_tensor_length(std::string_view text) {
  const ByteSize size = parse_size(text);
  const ByteSize memory{
      static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE))};
  if (size.bytes % bytes_per_value != 0) {
    throw InputError{
        fmt::format("a value takes 4 bytes, so give a multiple of 4, not {}", size.bytes)};
  }
  if (size > memory) {
    throw InputError{fmt::format("{} is more than this machine's memory, {}", to_string(size),
                                 to_string(memory))};
  }
  return size.bytes / bytes_per_value;
}

}  // namespace

int run_command(const SwitchArguments& arguments, Output output) {
  const SwitchConfig config = config_of(arguments);
  const Duration patience = parse_flag("--wait", arguments.wait, parse_duration);
  return print(run_live(config, ports_of(arguments), patience), output, switch_table, exit_failed);
}

int replay_command(const SwitchArguments& arguments, Output output) {
  SwitchConfig config = config_of(arguments);
  return print(replay(std::move(config), ports_of(arguments), arguments.output), output,
               switch_table, exit_bad_input);
}

int worker_command(const WorkerArguments& arguments, Output output) {
  parse_flag("--root", arguments.root, Ipv4Address::parse);
  const WorkerOptions options{
      .root = arguments.root,
      .job = arguments.job,
      .rank = arguments.rank,
      .udp_port = arguments.port,
      .deadline = parse_flag("--deadline", arguments.deadline, parse_duration)};
  const Workload workload{
      .tensor_length = parse_flag("--size", arguments.size, parse_tensor_length),
      .steps = arguments.iterations,
      .compute = parse_flag("--compute", arguments.compute, parse_duration),
      .pause = parse_flag("--pause", arguments.pause, parse_duration),
      .pause_every = arguments.pause_every};
  Worker worker{options};
  log_note(fmt::format("joined job {} as rank {} of {}", options.job, options.rank,
                       worker.job().workers));
  const TrainingRecord record = run_training(worker, Rank{options.rank}, workload);
  return print(training_report(options, worker.job(), workload, record), output, worker_table,
               exit_failed);
}

int demo_command(Output output) {
  return print(run_demo(std::filesystem::read_symlink("/proc/self/exe"), {}), output, demo_table,
               exit_failed);
}

int reporting_errors(Output output, const std::function<int()>& command) {
  const auto fail = [&](const std::exception& error, int exit_code) {
    Report report = new_report();
    report["error"] = error.what();
    return print(report, output, nullptr, exit_code);
  };
  try {
    return command();
  } catch (const InputError& error) {
    return fail(error, exit_bad_input);
  } catch (const std::invalid_argument& error) {
    return fail(error, exit_bad_input);
  } catch (const std::bad_alloc&) {
    return fail(
        RunError{"out of memory; lower the jobs' `memory` or `window`, or the tensor's size"},
        exit_failed);
  } catch (const Interrupted& interruption) {
    return fail(interruption, exit_by_signal + interruption.signal());
  } catch (const std::exception& error) {
    return fail(error, exit_failed);
  }
}

}  // namespace triode

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>
#include <limits>
#include <nlohmann/json.hpp>
#include <thread>

#include "triode/emu_core/net/address.hpp"
#include "triode/emu_core/time/quantities.hpp"
#include "triode/tools/cli/commands.hpp"
#include "triode/tools/cli/tables.hpp"
#include "triode/tools/lab/demo.hpp"
#include "triode/tools/report/training_report.hpp"
#include "triode/tools/scenario/scenario.hpp"

namespace triode {
namespace {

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

struct Assignment {
  WorkerOptions options;
  Workload workload;
  Duration start{};
};

Assignment from_flags(const WorkerArguments& arguments) {
  const Duration compute = parse_flag("--compute", arguments.compute, parse_duration);
  const PeriodicPause pauses{.rank = Rank{arguments.rank},
                             .pause = parse_flag("--pause", arguments.pause, parse_duration),
                             .every = arguments.pause_every};
  return {.options = {.udp_port = arguments.port,
                      .deadline = parse_flag("--deadline", arguments.deadline, parse_duration)},
          .workload = {.tensor_length = parse_flag("--size", arguments.size, parse_tensor_length),
                       .steps = arguments.iterations,
                       .schedule = {.compute = compute, .patterns = {pauses}},
                       .meets = compute == Duration{}}};
}

Assignment from_scenario(const std::string& file, const WorkerArguments& arguments) {
  const Scenario scenario = Scenario::load(file, {});
  const ScenarioJob& job = scenario.job(JobId{arguments.job});
  if (arguments.rank >= job.workers()) {
    throw InputError{
        fmt::format("--rank: job {} has ranks 0 to {}", arguments.job, job.workers() - 1)};
  }
  parse_flag(file, std::to_string(job.size().bytes), parse_tensor_length);
  return {.options = {.udp_port = job.config.job.udp_port,
                      .deadline = job.deadline,
                      .early_results = job.early_results},
          .workload = job.workload,
          .start = job.start};
}

}  // namespace

int worker_command(const WorkerArguments& arguments, Output output) {
  auto [options, workload, start] =
      arguments.scenario ? from_scenario(*arguments.scenario, arguments) : from_flags(arguments);
  options.root = arguments.root;
  options.job = arguments.job;
  options.rank = arguments.rank;
  parse_flag("--root", options.root, Ipv4Address::parse);

  Worker worker{options};
  log_note(fmt::format("joined job {} as rank {} of {}", options.job, options.rank,
                       worker.job().workers));
  // The lab starts all its workers at once, by closing their input.
  if (arguments.is_in_lab) std::cin.ignore(std::numeric_limits<std::streamsize>::max());
  std::this_thread::sleep_for(start);
  std::size_t left_out = 0;
  const TrainingRecord record =
      run_training(worker, Rank{options.rank}, workload, [&](std::uint32_t step) {
        // The lab's own report tells of every rank.
        if (arguments.is_in_lab || ++left_out > 1) return;
        log_warning(
            fmt::format("step {} went on without this rank, as the job's policy allows; "
                        "under `wait`, every sum is complete",
                        step));
      });
  if (left_out > 0) {
    log_warning(fmt::format("rank {} was left out of {} of {} steps, in whole or in part",
                            options.rank, left_out, workload.steps));
  }
  Report report = training_report(options, worker.job(), workload, record);
  if (arguments.is_in_lab) report["record"] = record_report(record);
  return print(report, output, worker_table);
}

int demo_command(Output output) { return print(run_demo(own_command(), {}), output, demo_table); }

}  // namespace triode

// `triode worker` and `triode demo`.

#include <thread>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/experiments/workload/live_training.hpp"
#include "triode/platform/system/installation.hpp"
#include "triode/tools/cli/commands.hpp"
#include "triode/tools/cli/tables/tables.hpp"

namespace triode {
namespace {

struct WorkerArguments {
  std::string root;
  std::optional<std::string> scenario;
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

struct TestWorker {
  WorkerOptions options;
  Workload workload;
  Duration start{};
};

TestWorker from_flags(const WorkerArguments& arguments) {
  const Duration compute = parse_flag("--compute", arguments.compute, parse_duration);
  const PeriodicPause pauses{.rank = Rank{arguments.rank},
                             .pause = parse_flag("--pause", arguments.pause, parse_duration),
                             .every = arguments.pause_every};
  return {.options = {.udp_port = arguments.port,
                      .deadline = parse_flag("--deadline", arguments.deadline, parse_duration)},
          .workload = {.buckets = {{parse_flag("--size", arguments.size, parse_tensor_length)}},
                       .steps = arguments.iterations,
                       .schedule = {.compute = compute, .patterns = {pauses}},
                       .has_barriers = compute == Duration{}}};
}

TestWorker from_scenario(const std::string& file, const WorkerArguments& arguments) {
  const Scenario scenario = Scenario::load(file, {});
  const ScenarioJob& job = scenario.job(JobId{arguments.job});
  if (job.collective != Collective::in_switch)
    throw InputError{"this job's `collective` uses no switch; run it with `triode lab run`"};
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
  std::this_thread::sleep_for(start);
  std::size_t left_out = 0;
  const TrainingRecord record =
      train_live(worker, Rank{options.rank}, workload, [&](std::size_t step) {
        if (++left_out > 1) return;
        log_warning(
            fmt::format("step {} went on without this rank, as the job's policy allows; "
                        "under `wait`, every sum is complete",
                        step));
      });
  if (left_out > 0) {
    log_warning(fmt::format("rank {} was left out of {} of {} steps, in whole or in part",
                            options.rank, left_out, workload.steps));
  }
  return print(TrainingReport::of(options, worker.job(), workload, record), output, worker_table);
}

int demo_command(const DemoOptions& options, Output output) {
  return print(run_demo(this_command(), options), output, demo_table);
}

}  // namespace

void add_demo_command(CLI::App& app, Commands& commands) {
  auto& arguments = commands.make_arguments<DemoOptions>();
  commands.add(app, "demo", "Compare the straggler policies on a real switch and four workers",
               "triode demo --json", demo_command, arguments);
}

void add_worker_command(CLI::App& app, Commands& commands) {
  auto& arguments = commands.make_arguments<WorkerArguments>();
  CLI::App& command =
      commands.add(app, "worker", "All-reduce generated values through a switch, and check them",
                   "triode worker --root 10.0.0.254 --job 1 --rank 0 --size 100MB --iterations 10",
                   worker_command, arguments);
  const auto option = [&](const std::string& flag, auto& value, const std::string& type,
                          const std::string& help) {
    return command.add_option(flag, value, help)->type_name(type)->capture_default_str();
  };

  option("--root", arguments.root, "ADDRESS", "The switch's IPv4 address")
      ->envname("TRIODE_ROOT")
      ->required();
  option("--rank", arguments.rank, "N", "This worker's rank, from 0")
      ->envname("TRIODE_RANK")
      ->required()
      ->transform(from(0, max_workers - 1))
      ->default_str("");
  option("--job", arguments.job, "ID", "The job's id")
      ->envname("TRIODE_JOB")
      ->transform(from(0, max_job_id));
  option("--port", arguments.port, "N", "The job's UDP port")->transform(from(1, 65'535));
  option("--size", arguments.size, "SIZE", "The tensor's size");
  option("--iterations", arguments.iterations, "N", "How many all-reduces to make")
      ->transform(from(1, max_worker_iterations));
  option("--compute", arguments.compute, "TIME",
         "Sleep in each iteration, as if computing: on all ranks or on none");
  option("--pause", arguments.pause, "TIME", "Straggle for this long now and then");
  option("--pause-every", arguments.pause_every, "N", "Iterations from one pause to the next")
      ->transform(from(1, max_worker_iterations));
  option("--deadline", arguments.deadline, "TIME",
         "Fail if joining, or one all-reduce, takes longer");
  CLI::Option* scenario = option("--scenario", arguments.scenario, "FILE",
                                 "Take the job's workload and stragglers from here");
  for (const char* flag : {"--port", "--size", "--iterations", "--compute", "--pause",
                           "--pause-every", "--deadline"}) {
    scenario->excludes(flag);
  }
}

}  // namespace triode

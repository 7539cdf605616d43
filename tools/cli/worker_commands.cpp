#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "triode/emu_core/net/address.hpp"
#include "triode/emu_core/time/quantities.hpp"
#include "triode/tools/cli/commands.hpp"
#include "triode/tools/cli/tables.hpp"
#include "triode/tools/lab/demo.hpp"
#include "triode/tools/report/training_report.hpp"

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

}  // namespace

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
  return print(training_report(options, worker.job(), workload, record), output, worker_table);
}

int demo_command(Output output) {
  return print(run_demo(std::filesystem::read_symlink("/proc/self/exe"), {}), output, demo_table);
}

}  // namespace triode

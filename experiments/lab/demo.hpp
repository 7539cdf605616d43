// `triode demo`: one small job with a straggler, under each stock policy.
#pragma once

#include "triode/experiments/scenario/job_report.hpp"

namespace triode {

// The tensor is small, so that the sleeps, not the speed of the machine, decide the outcome.
struct DemoOptions {
  std::size_t workers = 4;
  std::size_t straggler = 3;
  ByteSize size{500'000};
  std::uint32_t steps = 40;
  Duration compute = std::chrono::milliseconds{50};
  std::size_t micro_batches = 8;
  Duration pause = std::chrono::milliseconds{350};
  std::uint32_t pause_every = 10;
  Duration timeout = std::chrono::milliseconds{20};
};

struct DemoReport {
  bool live = true;
  std::uint64_t workers = 0, bytes = 0, iterations = 0;
  double compute_ms = 0, timeout_ms = 0;
  std::size_t straggler = 0;
  double pause_ms = 0;
  std::uint32_t pause_every = 0;
  std::vector<JobReport> runs;
  TRIODE_JSON_FIELDS(live, workers, bytes, iterations, compute_ms, timeout_ms, straggler, pause_ms,
                     pause_every, runs)
};

// Runs one job under each policy, with real switch and worker processes in new namespaces, or in
// virtual time if those are not allowed. `triode` is the command that they run. The calling process
// must have only one thread.
DemoReport run_demo(const std::filesystem::path& triode, const DemoOptions& options);

}  // namespace triode

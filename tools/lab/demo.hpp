#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>

#include "triode/tools/report/report.hpp"

namespace triode {

// The tensor is small, so that the sleeps, not the speed of the machine, decide the outcome.
struct DemoPlan {
  std::size_t workers = 4;
  std::size_t straggler = 3;
  ByteSize size{500'000};
  std::uint32_t steps = 40;
  Duration compute = std::chrono::milliseconds{50};
  Duration pause = std::chrono::milliseconds{350};
  std::uint32_t pause_every = 10;
  Duration timeout = std::chrono::milliseconds{20};
};

// Runs the plan under each policy, with real switch and worker processes in new namespaces, or in
// virtual time if those are not allowed. `triode` is the command that they run. The calling process
// must have only one thread.
Report run_demo(const std::filesystem::path& triode, const DemoPlan& plan);

}  // namespace triode

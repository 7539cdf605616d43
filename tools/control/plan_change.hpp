// `triode ctl apply`: takes running switches from whatever roles they have to those of a plan.
#pragma once

#include <chrono>
#include <filesystem>
#include <vector>

#include "triode/tools/report/report.hpp"

namespace triode {

struct PlanChange {
  std::filesystem::path plan;
  // Each is a socket, or a folder of them. A lab's socket stands for all of that lab's.
  std::vector<std::filesystem::path> sockets;
  Duration patience = std::chrono::seconds{1};  // after which a silent worker counts as gone
  Duration wait = std::chrono::seconds{10};     // for the blocks in flight, in each step
  bool removes_jobs = false;  // that the plan lacks; otherwise they make it refuse
};

// What it refuses, with an InputError, has changed nothing. After any other failure, it can be run
// again, and goes on from where it was.
Report apply_plan(const PlanChange& change);

}  // namespace triode

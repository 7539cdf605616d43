#pragma once

#include <filesystem>
#include <functional>

#include "triode/tools/report/report.hpp"
#include "triode/tools/sweep/design.hpp"
#include "triode/tools/sweep/shard.hpp"

namespace triode {

struct SweepPlan {
  std::filesystem::path triode;  // the command that makes each run
  std::filesystem::path scenario;
  std::vector<std::string> overrides;
  Design design;
  std::filesystem::path folder;
  Shard shard;
  std::size_t processes = 1;
  std::function<void(std::size_t done, std::size_t runs)> on_progress;
};

// Makes those of the shard's runs that the folder lacks, and then the tables of all that it has.
// Each run is a process, so that a policy that crashes fails only its own row. It is an InputError
// if no point can run at all.
Report sweep(const SweepPlan& plan);

}  // namespace triode

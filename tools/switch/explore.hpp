#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "triode/tools/switch/replay.hpp"

namespace triode {

struct Exploration {
  std::uint64_t first_seed = 1;
  std::uint64_t seeds = 0;
  // The command that replays one seed.
  std::function<std::string(std::uint64_t seed)> command_for;
  std::function<void(std::uint64_t seeds_tried)> on_progress;
};

// Throws an InputError for an input that can be read only once.
void require_files_to_explore(const ReplayPlan& plan);

// Replays with no shuffle, and then with one seed after another, until a run's counters or frames
// differ. Returns the first run's report, with an `explore` object. Only that run writes files.
Report explore(SwitchConfig config, ReplayPlan plan, const Exploration& exploration);

}  // namespace triode

// `triode replay --explore`: looks for races in a program, by replaying the same input under
// different thread interleavings.
#pragma once

#include "triode/node/replay/replay.hpp"

namespace triode {

struct RaceSearchResult {
  std::uint64_t first_seed = 1;
  std::uint64_t seeds = 0;
  // The command that replays one seed.
  std::function<std::string(std::uint64_t seed)> command_for;
  std::function<void(std::uint64_t seeds_tried)> on_progress;
};

// Throws an InputError for an input that can be read only once.
void require_files_to_explore(const ReplayOptions& options);

// Replays with no shuffle, and then with one seed after another, until a run's counters or frames
// differ. Returns the first run's report, with its `explore`. Only that run writes files.
SwitchReport explore(SwitchConfig config, ReplayOptions options,
                     const RaceSearchResult& exploration);

}  // namespace triode

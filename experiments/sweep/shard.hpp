// How several processes, as under Slurm or mpirun, divide a sweep's runs.
#pragma once

#include <cstddef>
#include <string_view>

namespace triode {

// One of several processes that share a sweep. Failures are InputErrors.
struct SweepShard {
  // Takes "i/n". 0/n is n/n, so that shards may count from 0 or from 1.
  static SweepShard parse(std::string_view text);
  // This process's rank under mpirun or srun, within its task of a Slurm array.
  static SweepShard of_launcher();

  [[nodiscard]] bool has(std::size_t run) const { return run % count == index; }

  std::size_t index = 0;
  std::size_t count = 1;
};

// Those that this process may use, less those of other ranks on this machine.
std::size_t cores_to_use();

}  // namespace triode

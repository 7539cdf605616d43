// What a trace of PyTorch's profiler says of one rank's steps and collectives.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "triode/emu_core/time/units.hpp"

namespace triode {

// From the trace's own origin.
using ProfileTime = std::chrono::duration<double, std::micro>;

struct ProfileSpan {
  ProfileTime start{};
  ProfileTime end{};
};

struct ProfiledCollective {
  [[nodiscard]] bool is_all_reduce() const { return name.ends_with(":all_reduce"); }

  std::string name;  // such as "nccl:all_reduce"
  std::optional<ByteSize> size;
  ProfileTime called{};
  ProfileSpan runs;  // from when its input was ready; on the GPU, if the trace has that
};

struct Profile {
  // Throws an InputError.
  static Profile read(const std::string& path);

  std::string name;
  std::optional<std::uint64_t> rank;
  std::optional<std::uint64_t> world_size;
  // Each is in the order of time.
  std::vector<ProfileSpan> steps;
  std::vector<ProfiledCollective> collectives;
  std::deque<ProfileSpan> gpu_busy;  // with anything but a collective; these do not overlap
};

}  // namespace triode

#pragma once

#include <vector>

#include "triode/tools/switch/config.hpp"

namespace triode {

struct RunningJob {
  const Root& root;
  const Mitigation& mitigation;
};

// Loads the config's program and jobs into a chip whose ports are attached. The jobs last as long
// as the chip. Throws an InputError.
std::vector<RunningJob> load_program(Chip& chip, const SwitchConfig& config);

}  // namespace triode

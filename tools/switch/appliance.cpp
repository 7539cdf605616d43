#include "triode/tools/switch/appliance.hpp"

#include "triode/aggregation/roles/aggregate.hpp"
#include "triode/chip/programs/wire.hpp"

namespace triode {
namespace {

Root& add_job(Aggregate& program, const JobConfig& config) {
  try {
    return program.add_job(config.job);
  } catch (const InputError& error) {
    config.source.fail("memory", error.what());
  }
}

}  // namespace

std::vector<RunningJob> load_program(Chip& chip, const SwitchConfig& config) {
  std::vector<RunningJob> jobs;
  switch (config.program) {
    case ProgramKind::wire:
      chip.load<Wire>();
      break;
    case ProgramKind::bridge:
      chip.load<Bridge>(config.bridge);
      break;
    case ProgramKind::aggregate: {
      auto& program = chip.load<Aggregate>(config.bridge);
      for (const JobConfig& job : config.jobs) {
        Root& root = add_job(program, job);
        jobs.push_back(
            {.root = root, .mitigation = Mitigation::install(chip, root, job.mitigation)});
      }
      break;
    }
  }
  return jobs;
}

}  // namespace triode

// Reads a scenario's [job.stragglers] tables.
#pragma once

#include "triode/experiments/scenario/scenario.hpp"

namespace triode {

// Adds the patterns of the job's [job.stragglers] to its schedule. Throws an InputError.
void read_stragglers(const Settings& job_table, ScenarioJob& job,
                     std::vector<std::string>& warnings);

}  // namespace triode

// What `triode plan` reports. docs/planning.md lists the keys.
#pragma once

#include "triode/tools/plan/planned.hpp"
#include "triode/tools/report/report.hpp"

namespace triode {

Report plan_report(const Planned& planned);

// Adds what one all-reduce of every job takes on the emulated switches, all begun at once. As in
// the model, there are no stragglers, no loss and no other traffic.
void add_simulation(const Planned& planned, Report& report);

// A row for each algorithm. One that refuses says why; if all do, that is an InputError.
Report comparison_report(const Scenario& scenario, std::span<const planning::Algorithm> algorithms,
                         bool simulates);

Report steps_report(std::span<const Reconfiguration::Step> steps);

Report steiner_report(const std::filesystem::path& file, std::uint64_t seed);
Report topology_report(const std::filesystem::path& file);

}  // namespace triode

// The catalogue of stock programs, and the reading of a whole config, which chooses among them.
#pragma once

#include "triode/node/programs/program_entry.hpp"

namespace triode {

ProgramEntry wire_entry();
ProgramEntry bridge_entry();
ProgramEntry aggregate_entry();
ProgramEntry lightning_entry();

inline std::vector<ProgramEntry> stock_programs() {
  return {wire_entry(), bridge_entry(), aggregate_entry(), lightning_entry()};
}

// The program of a config that names none, and has no entry's `chosen_by`.
inline constexpr std::string_view default_program = "bridge";
// What a scenario's switch runs if it has a model, and otherwise unless it is given a program.
inline constexpr std::string_view program_for_models = "lightning";
inline constexpr std::string_view program_for_jobs = "aggregate";

// Returns the name, if it is a stock program's or a file's. Throws an InputError.
std::string checked_program_name(std::string_view name);

// Throws an InputError.
SwitchConfig load_switch_config(const ConfigSource& source);

}  // namespace triode

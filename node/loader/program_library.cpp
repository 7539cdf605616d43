#include "triode/node/loader/program_library.hpp"

namespace triode {

ProgramLibrary::ProgramLibrary(std::filesystem::path path)
    : library_{std::move(path)},
      entry_{library_.entry<entry::ProgramPoint>(
          "triode_program_v1",
          "this holds no program for a switch; give a policy as a "
          "job's `policy`, and an app in an [[app]]")} {}

std::string ProgramLibrary::name() const { return entry_.name; }

void ProgramLibrary::load_into(Switch& target, const Settings& options) const {
  library_.start_with(options, [&](const Options& given) {
    target.load([&](Chip& chip) { return entry_.make(chip, given); });
  });
}

}  // namespace triode

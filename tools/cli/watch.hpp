// `triode ctl watch`: a switch's rates, drops and jobs, drawn again and again.
#pragma once

#include <filesystem>

#include "triode/emu_core/time/units.hpp"
#include "triode/tools/cli/printing.hpp"

namespace triode {

// With no count it goes on until a signal comes. As JSON it gives one interval.
int watch_switch(const std::filesystem::path& socket, Duration interval,
                 std::optional<std::uint64_t> count, Output output);

}  // namespace triode

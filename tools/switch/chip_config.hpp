#pragma once

#include "triode/chip/switch.hpp"
#include "triode/emu_core/files/settings.hpp"

namespace triode {

// Reads a config's [chip], and the size of the pool from its [switch]. Throws an InputError.
SwitchSettings read_chip(const Settings& file);

}  // namespace triode

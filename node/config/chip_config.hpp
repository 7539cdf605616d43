// The settings of the emulated chip, as a config gives them.
#pragma once

#include "triode/chip/core/switch.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode {

// Reads a config's [chip], and the size of the pool from its [switch]. Throws an InputError.
SwitchSettings read_chip(const Settings& file);

}  // namespace triode

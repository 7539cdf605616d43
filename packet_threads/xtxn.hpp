// Describes one external transaction (XTXN) to the timing model and the tracer.
#pragma once

#include <cstddef>
#include <string_view>

#include "triode/emu_core/memory/store.hpp"

namespace triode {

struct Xtxn {
  std::string_view operation;
  const Store* table = nullptr;  // none for the packet's tail
  std::size_t address = 0;       // a slot, or a key's hash
  std::size_t bytes = 0;
};

}  // namespace triode

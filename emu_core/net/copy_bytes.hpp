#pragma once

#include <cstring>
#include <stdexcept>

#include "triode/emu_core/net/bytes.hpp"

namespace triode {

// Fills the start of `to`. From constant bytes, GCC 12 makes a slow loop of std::ranges::copy.
inline void copy_bytes(MutableBytes to, Bytes from) {
  if (from.size() > to.size()) throw std::out_of_range{"a copy past the end of its buffer"};
  if (!from.empty()) std::memmove(to.data(), from.data(), from.size());
}

}  // namespace triode

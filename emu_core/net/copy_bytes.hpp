// A bounds-checked copy between spans of bytes.
#pragma once

#include <cstring>
#include <stdexcept>

#include "triode/emu_core/net/bytes.hpp"

namespace triode {

// Copies `from` to the start of `to`. For const bytes, GCC 12 compiles std::ranges::copy to a slow
// loop.
inline void copy_bytes(MutableBytes to, Bytes from) {
  if (from.size() > to.size()) throw std::out_of_range{"a copy past the end of its buffer"};
  if (!from.empty()) std::memmove(to.data(), from.data(), from.size());
}

}  // namespace triode

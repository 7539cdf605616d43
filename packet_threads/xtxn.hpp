// An external transaction (XTXN) is a thread's only way to reach what lies outside its own
// memory. Each is atomic; nothing longer is.
#pragma once

#include <cstddef>
#include <cstdint>

#include "triode/emu_core/pinned.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

struct Xtxn {
  enum class Unit : std::uint8_t { packet_buffer, shared_memory, read_modify_write, hash_engine };

  Unit unit;
  std::size_t bytes;
};

// Says how long a thread parks on each synchronous XTXN, which takes effect as the thread wakes.
// A switch with no such model has `fast` timing: an XTXN ends at once.
class XtxnTiming : public Interface {
 public:
  virtual Duration latency(const Xtxn& xtxn) = 0;
};

}  // namespace triode

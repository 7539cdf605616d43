#pragma once

#include "triode/aggregation/wire/message.hpp"

namespace triode {

// All that the next root needs of a run: see handover.hpp.
struct Baton {
  Epoch epoch;  // none, if the job had no run
  std::size_t block = 0;
  std::uint32_t stretch = 0;  // that has ended
  std::uint64_t next_seq = 0;
};

}  // namespace triode

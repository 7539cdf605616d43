// The state that the old root sends to the new one when a job moves to another plan.
#pragma once

#include <cstdint>

#include "triode/aggregation/wire/message.hpp"
#include "triode/platform/formats/json_fields.hpp"

namespace triode {

struct HandoverState {
  Epoch epoch;  // zero if the job had no run
  std::size_t block = 0;
  std::uint32_t stretch = 0;  // the number of the stretch that has ended
  std::uint64_t next_seq = 0;
  TRIODE_JSON_FIELDS(epoch, block, stretch, next_seq)
};

}  // namespace triode

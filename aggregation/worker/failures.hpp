// What a running worker tells its user when it cannot go on: the cause, and the cure.
#pragma once

#include <optional>

#include "triode/aggregation/wire/control.hpp"
#include "triode/aggregation/worker/reduction.hpp"
#include "triode/aggregation/worker/setup.hpp"

namespace triode {

WorkerError no_switch(const WorkerSetup& setup);
WorkerError silent_switch(const WorkerSetup& setup, Duration silence);
WorkerError refused(const WorkerSetup& setup, const Message& message, const Refusal& refusal);
WorkerError unfinished(const WorkerSetup& setup, std::uint32_t generation,
                       const std::optional<RankSet>& missing);
// `carried` is the largest block that the path was found to carry, if it was.
WorkerError blocks_lost(const WorkerSetup& setup, std::uint32_t generation, std::size_t block,
                        std::optional<std::size_t> carried);
WorkerError length_mismatch(std::uint32_t generation, std::uint64_t one, std::uint64_t other);
WorkerError other_size(const WorkerSetup& setup, std::size_t workers);
WorkerError still_halted(const WorkerSetup& setup);
WorkerError step_stalled(const WorkerSetup& setup, std::uint64_t step);
WorkerError no_state(const WorkerSetup& setup);
WorkerError too_much_lag(const WorkerSetup& setup);

}  // namespace triode

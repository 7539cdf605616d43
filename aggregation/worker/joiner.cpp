#include "triode/aggregation/worker/joiner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "triode/emu_core/time/quantities.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

constexpr Duration join_interval = 20ms;

}  // namespace

JoinClient::JoinClient(const WorkerSetup& setup, Time now)
    : setup_{setup},
      jitter_{setup.nonce},
      began_{now},
      deadline_{now + setup.deadline},
      next_join_{now},
      next_prompt_echo_{now},
      max_block_{max_block(setup.mtu)} {}

void JoinClient::on_offer(const Message& message, const Offer& offer, Time now) {
  measure_round_trip(message, now);
  last_heard_ = now;
  latest_ = offer;
  if (offer.conflict) conflict_ = offer.conflict;
  missing_now_ = message.ranks;
  never_seen_ = never_seen_ & message.ranks;

  // Two workers that claim one rank cause a new offer with every echo, so immediate echoes are
  // rate-limited.
  if (std::exchange(offered_, message.epoch) != message.epoch && now >= next_prompt_echo_) {
    next_join_ = now;
    next_prompt_echo_ = now + join_interval;
  }
}

Duration JoinClient::measure_round_trip(const Message& offer, Time now) {
  const auto elapsed = static_cast<std::uint64_t>((now - began_).count());
  const Duration sample{elapsed - std::min<std::uint64_t>(offer.block.tensor_length, elapsed)};
  return round_trip_ = std::min(round_trip_, sample);
}

void JoinClient::set_max_block(std::optional<std::size_t> block, Time now) {
  if (std::exchange(max_block_, block) != block && block) next_join_ = now;
}

void JoinClient::poll(Time now, Outbox& outbox) {
  if (now < next_join_) return;
  // The root serves one join at a time, so jitter keeps the workers from colliding repeatedly.
  next_join_ = now + join_interval + Duration{jitter_() % (join_interval.count() / 2)};

  const Join::Body body = Join{.max_block = max_block_.value_or(max_block(setup_.mtu))}.encode();
  const Message join{.kind = MessageKind::join,
                     .job = setup_.job,
                     .source = setup_.rank,
                     .epoch = max_block_ ? offered_ : Epoch{},
                     .block = {.seq = setup_.nonce,
                               .tensor_length = static_cast<std::uint64_t>((now - began_).count()) &
                                                max_tensor_length},
                     .value_count = body.size() / bytes_per_value};
  std::ranges::copy(body, outbox.add(setup_.root, join).begin());
}

WorkerError JoinClient::diagnosis() const {
  const std::string failed =
      fmt::format("job {} did not start within {}", setup_.job.value(), to_string(setup_.deadline));
  const RankSet missing = never_seen_.empty() ? missing_now_ : never_seen_;

  if (latest_.holder && !missing.empty() && missing.size() + 1 == latest_.terms.workers) {
    return {
        WorkerError::Cause::rank_clash,
        fmt::format("{}: no other rank is joining (missing {}), and the "
                    "switch's current run has its rank {} at {}. "
                    "So this worker clashes with that one, or restarted "
                    "alone; start all ranks again, each with its own rank",
                    failed, to_string(missing), setup_.rank.value(), to_string(*latest_.holder))};
  }
  if (conflict_) {
    return {WorkerError::Cause::rank_clash,
            fmt::format(
                "{}: workers at {} and {} clash over rank {}{}; give each its own rank", failed,
                to_string(conflict_->first), to_string(conflict_->second), conflict_->rank.value(),
                missing.empty() ? "" : fmt::format(", with {} missing", to_string(missing)))};
  }
  if (missing.empty()) {
    return {WorkerError::Cause::missing_ranks,
            fmt::format("{}: every rank joined, but not all confirmed; check the network for loss",
                        failed)};
  }
  return {WorkerError::Cause::missing_ranks,
          fmt::format("{}: missing {} of {}; start a worker for every rank", failed,
                      to_string(missing), latest_.terms.workers)};
}

}  // namespace triode

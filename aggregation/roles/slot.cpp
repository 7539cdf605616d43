#include "triode/aggregation/roles/slot.hpp"

#include <fmt/format.h>

#include <optional>

namespace triode {
namespace {

using Claim = Slot::Claim;
using State = Slot::State;

// What, if anything, keeps a newer block from taking the slot.
std::optional<Claim> obstacle_to_reuse(Slot& slot, RunNumber run, std::uint64_t seq,
                                       const Slot::ReuseRule& reuse) {
  const std::size_t lap = reuse.lap;
  const bool same_run = slot.run == run;
  if (slot.state == State::sealed) return Claim::busy;
  if (slot.state == State::open) {
    if (same_run && !reuse.evicts_open_block) return Claim::beyond_window;
    slot.run = {};
    return slot.seal() ? Claim::evicted : Claim::busy;
  }
  const bool is_next = same_run ? seq == slot.block.seq + lap : seq < reuse.first_seq + lap;
  if (lap != 0 && !is_next) return Claim::beyond_window;
  return std::nullopt;
}

}  // namespace

Claim Slot::claim(RunNumber claimant_run, const Message& contribution, const ReuseRule& reuse) {
  if (claimant_run < run) return Claim::old_run;
  const std::int64_t ahead = distance_beyond(contribution.block.seq, block.seq);

  if (claimant_run > run || ahead > 0) {
    if (const auto obstacle =
            obstacle_to_reuse(*this, claimant_run, contribution.block.seq, reuse)) {
      return *obstacle;
    }
    *this =
        Slot{.block = contribution.block,
             .run = claimant_run,
             .value_count = static_cast<std::uint16_t>(contribution.value_count & max_full_block),
             .state = State::open};
  } else if (ahead < 0 || state == State::closed) {
    return Claim::past;
  } else if (state == State::sealed) {
    return is_void() ? Claim::busy : Claim::too_late;
  } else if (block.attempt != contribution.block.attempt && !is_void()) {
    contributors = {};
    overflow = false;
    return seal() ? Claim::evicted : Claim::busy;
  } else if (!matches(contribution)) {
    return Claim::mismatch;
  } else if (!(contributors & contribution.ranks).empty()) {
    return Claim::duplicate;
  }

  if (block.attempt != contribution.block.attempt) block.attempt = contribution.block.attempt;
  contributors = contributors | contribution.ranks;
  calls_for_state = contribution.calls_for_state;
  ++writers;
  referenced = true;
  dormant = false;
  final = final || contribution.final;
  overflow = overflow || contribution.overflow;
  // By the time of a resend, the block's earlier marks are old news.
  congested = contribution.congested || (congested && !contribution.resent);
  return Claim::granted;
}

bool Slot::release(bool and_seal) {
  const bool is_sealed = and_seal || state == State::sealed;
  if (and_seal) state = State::sealed;
  return --writers == 0 && is_sealed;
}

std::string to_string(const Slot& slot) {
  return fmt::format("block {} of generation {}, with {}", slot.block.index, slot.block.generation,
                     to_string(slot.contributors));
}

bool Slot::seal() {
  state = State::sealed;
  return writers == 0;
}

}  // namespace triode

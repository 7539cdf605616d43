#include "triode/aggregation/worker/path_probe.hpp"

#include <algorithm>

namespace triode {
namespace {

using namespace std::chrono_literals;

// With 20% loss in each direction, so many misses in a row occur by chance once in 200,000 times.
constexpr std::size_t misses_to_conclude = 12;
// Spreads the rounds out, so that one full queue cannot cause all the misses.
constexpr Duration gap_between_rounds = 5ms;
constexpr Duration min_round_timeout = 20ms;
constexpr Duration max_round_timeout = 2s;
constexpr Duration gap_between_checks = 1s;

}  // namespace

void PathProbe::set_job_block(std::size_t block) {
  job_block_ = block;
  if (missed_ > job_block_) missed_.reset();
}

void PathProbe::recheck(Time now) {
  if (!is_settled() || now < round_.sent + gap_between_checks) return;
  round_timeout_ = {};
  carried_ = 0;
  missed_.reset();
  misses_ = 0;
  has_merged_echo_ = false;
  if (!loses_merged_sends()) merged_misses_ = 0;
}

bool PathProbe::knows_size() const { return carried_ >= job_block_ || block_limit(); }

bool PathProbe::is_settled() const {
  return job_block_ > 0 && knows_size() &&
         (has_merged_echo_ || loses_merged_sends() || carried_ == 0);
}

std::optional<std::size_t> PathProbe::block_limit() const {
  return misses_ >= misses_to_conclude ? std::optional{carried_} : std::nullopt;
}

bool PathProbe::loses_merged_sends() const { return merged_misses_ >= misses_to_conclude; }

void PathProbe::on_echo(const Message& echo, Time now) {
  if (echo.block.seq != setup_.nonce || is_settled()) return;
  const auto kind = static_cast<ProbeKind>(echo.block.index);
  const bool is_of_this_round = awaits_echo_ && echo.block.generation == round_.number;
  if (echo.value_count > carried_ && !block_limit()) {
    carried_ = echo.value_count;
    misses_ = 0;
    if (missed_ <= carried_) missed_.reset();
  }
  if (kind == ProbeKind::merged) has_merged_echo_ = true;
  if (kind == ProbeKind::single && is_of_this_round) round_.has_single_echo = true;
  if (kind == ProbeKind::last && is_of_this_round) conclude_round(now);
}

void PathProbe::conclude_round(Time now) {
  if (round_.block > carried_ && round_.block <= job_block_) {
    missed_ = round_.block;
    if (round_.block == carried_ + 1) ++misses_;
  }
  if (round_.tests_merging && round_.has_single_echo && !has_merged_echo_) ++merged_misses_;
  awaits_echo_ = false;
  round_timeout_ = now - round_.sent;
  next_round_ = now + gap_between_rounds;
}

std::size_t PathProbe::block_to_try() const {
  if (knows_size()) return std::min(carried_, job_block_);
  return missed_ ? (carried_ + *missed_ + 1) / 2 : job_block_;
}

std::optional<Time> PathProbe::next_poll() const {
  return job_block_ == 0 || is_settled() ? std::nullopt : std::optional{next_round_};
}

// The link merges consecutive datagrams of one size, so an empty probe separates the merged probes
// from the single one.
void PathProbe::poll(Time now, Outbox& outbox) {
  if (now < next_poll().value_or(Time::max())) return;
  const std::size_t block = block_to_try();
  round_ = {
      .number = round_.number + 1,
      .block = block,
      .sent = now,
      .tests_merging = !has_merged_echo_ && !loses_merged_sends() && (knows_size() || !missed_)};
  awaits_echo_ = true;
  round_timeout_ = std::clamp(2 * round_timeout_, min_round_timeout, max_round_timeout);
  next_round_ = now + round_timeout_;

  if (round_.tests_merging) {
    const std::size_t count = std::clamp<std::size_t>(2 * setup_.mtu / packet_size(block), 8, 64);
    for (std::size_t i = 0; i < count; ++i) send(ProbeKind::merged, block, i == 0, outbox);
    send(ProbeKind::last, 0, false, outbox);
  }
  send(ProbeKind::single, block, true, outbox);
  send(ProbeKind::last, 0, true, outbox);
}

void PathProbe::send(ProbeKind kind, std::size_t block, bool wants_echo, Outbox& outbox) const {
  const Message probe{.kind = MessageKind::probe,
                      .job = setup_.job,
                      .source = setup_.rank,
                      .block = {.seq = setup_.nonce,
                                .generation = round_.number,
                                .index = static_cast<std::uint32_t>(kind)},
                      .value_count = block,
                      .final = wants_echo};
  std::ranges::fill(outbox.add(setup_.root, probe), 0);
}

}  // namespace triode

#include "triode/aggregation/worker/path_probe.hpp"

#include <algorithm>

namespace triode {
namespace {

using namespace std::chrono_literals;

// With a fifth of all packets lost each way, chance alone gives so many once in 200,000 times.
constexpr std::size_t misses_to_believe = 12;
// So that one full queue does not explain them all.
constexpr Duration gap_between_rounds = 5ms;
constexpr Duration least_patience = 20ms;
constexpr Duration most_patience = 2s;
constexpr Duration gap_between_checks = 1s;

}  // namespace

void PathProbe::aim_at(std::size_t block) {
  aim_ = block;
  if (missed_ > aim_) missed_.reset();
}

void PathProbe::doubt(Time now) {
  if (!is_settled() || now < round_.sent + gap_between_checks) return;
  patience_ = {};
  carried_ = 0;
  missed_.reset();
  misses_ = 0;
  has_merged_echo_ = false;
  if (!loses_merged_sends()) merged_misses_ = 0;
}

bool PathProbe::knows_size() const { return carried_ >= aim_ || narrowest(); }

bool PathProbe::is_settled() const {
  return aim_ > 0 && knows_size() && (has_merged_echo_ || loses_merged_sends() || carried_ == 0);
}

std::optional<std::size_t> PathProbe::narrowest() const {
  return misses_ >= misses_to_believe ? std::optional{carried_} : std::nullopt;
}

bool PathProbe::loses_merged_sends() const { return merged_misses_ >= misses_to_believe; }

void PathProbe::on_echo(const Message& echo, Time now) {
  if (echo.block.seq != setup_.nonce || is_settled()) return;
  const auto role = static_cast<Role>(echo.block.index);
  const bool is_of_this_round = awaits_echo_ && echo.block.generation == round_.number;
  if (echo.value_count > carried_ && !narrowest()) {
    carried_ = echo.value_count;
    misses_ = 0;
    if (missed_ <= carried_) missed_.reset();
  }
  if (role == Role::merged) has_merged_echo_ = true;
  if (role == Role::single && is_of_this_round) round_.has_single_echo = true;
  if (role == Role::last && is_of_this_round) conclude_round(now);
}

void PathProbe::conclude_round(Time now) {
  if (round_.block > carried_ && round_.block <= aim_) {
    missed_ = round_.block;
    if (round_.block == carried_ + 1) ++misses_;
  }
  if (round_.tests_merging && round_.has_single_echo && !has_merged_echo_) ++merged_misses_;
  awaits_echo_ = false;
  patience_ = now - round_.sent;
  next_round_ = now + gap_between_rounds;
}

std::size_t PathProbe::block_to_try() const {
  if (knows_size()) return std::min(carried_, aim_);
  return missed_ ? (carried_ + *missed_ + 1) / 2 : aim_;
}

std::optional<Time> PathProbe::next_poll() const {
  return aim_ == 0 || is_settled() ? std::nullopt : std::optional{next_round_};
}

// A link merges the datagrams of one size that follow each other.
void PathProbe::poll(Time now, Outbox& outbox) {
  if (now < next_poll().value_or(Time::max())) return;
  const std::size_t block = block_to_try();
  round_ = {
      .number = round_.number + 1,
      .block = block,
      .sent = now,
      .tests_merging = !has_merged_echo_ && !loses_merged_sends() && (knows_size() || !missed_)};
  awaits_echo_ = true;
  patience_ = std::clamp(2 * patience_, least_patience, most_patience);
  next_round_ = now + patience_;

  if (round_.tests_merging) {
    const std::size_t count = std::clamp<std::size_t>(2 * setup_.mtu / packet_size(block), 8, 64);
    for (std::size_t i = 0; i < count; ++i) send(Role::merged, block, i == 0, outbox);
    send(Role::last, 0, false, outbox);
  }
  send(Role::single, block, true, outbox);
  send(Role::last, 0, true, outbox);
}

void PathProbe::send(Role role, std::size_t block, bool wants_echo, Outbox& outbox) const {
  const Message probe{.kind = MessageKind::probe,
                      .job = setup_.job,
                      .source = setup_.rank,
                      .block = {.seq = setup_.nonce,
                                .generation = round_.number,
                                .index = static_cast<std::uint32_t>(role)},
                      .value_count = block,
                      .final = wants_echo};
  std::ranges::fill(outbox.add(setup_.root, probe), 0);
}

}  // namespace triode

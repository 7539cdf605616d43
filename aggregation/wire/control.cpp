#include "triode/aggregation/wire/control.hpp"

#include <bit>

namespace triode {
namespace {

constexpr Field<std::uint32_t> max_block_field{0};

constexpr Field<std::uint8_t> started_field{0};
constexpr Field<std::uint8_t> workers_field{1};
constexpr Field<ValueType> values_field{2};
constexpr Field<std::uint8_t> clash_rank_field{3};
constexpr Field<std::uint16_t> micro_batches_field{4};
constexpr Field<std::uint16_t> block_field{6};
constexpr Field<std::uint32_t> window_field{8};
constexpr Field<std::uint64_t> scale_field{12};
constexpr Field<std::uint64_t> gap_field{20};
constexpr Field<std::uint64_t> timeout_field{28};
constexpr Field<Ipv4Address> parent_field{36};
constexpr Field<Ipv4Address> group_field{40};
constexpr Field<Ipv4Address> holder_field{44};
constexpr Field<Ipv4Address> clash_first_field{48};
constexpr Field<Ipv4Address> clash_second_field{52};
constexpr Field<Ipv4Address> feeder_field{56};
constexpr Field<std::uint32_t> stretch_field{60};

constexpr Field<std::uint32_t> halted_stretch_field{0};
constexpr Field<Ipv4Address> next_root_field{4};

constexpr Field<std::uint64_t> gone_seq_field{0};

constexpr Field<Refusal::Reason> reason_field{0};
constexpr Field<std::uint64_t> expected_field{4};
constexpr Field<std::uint64_t> got_field{12};

constexpr std::size_t max_sane_window = 1U << 20U;
constexpr Duration max_sane_time = std::chrono::hours{24};

std::optional<Ipv4Address> unless_zero(Ipv4Address address) {
  return address == Ipv4Address{} ? std::nullopt : std::optional{address};
}

bool is_sane(const RunSettings& terms) {
  const auto is_time = [](Duration time) { return time >= Duration{} && time <= max_sane_time; };
  return terms.workers > 0 && terms.block > 0 && terms.block <= max_full_block &&
         terms.window > 0 && terms.window <= max_sane_window && terms.values <= ValueType::int32 &&
         terms.scale > 0 && is_time(terms.gap) && is_time(terms.timeout);
}

}  // namespace

std::optional<Join> Join::decode(Bytes body) {
  if (body.size() < sizeof(Body)) return std::nullopt;
  return Join{.max_block = max_block_field.get(body)};
}

Join::Body Join::encode() const {
  Body body{};
  max_block_field.set(body, static_cast<std::uint32_t>(max_block));
  return body;
}

std::optional<Offer> Offer::decode(const Message& message, Bytes body) {
  if (body.size() < sizeof(Body)) return std::nullopt;
  Offer offer{.started = started_field.get(body) != 0,
              .terms = {.workers = workers_field.get(body),
                        .block = block_field.get(body),
                        .window = window_field.get(body),
                        .micro_batches = micro_batches_field.get(body),
                        .values = values_field.get(body),
                        .scale = std::bit_cast<double>(scale_field.get(body)),
                        .gap = Duration{static_cast<Duration::rep>(gap_field.get(body))},
                        .timeout = Duration{static_cast<Duration::rep>(timeout_field.get(body))},
                        .parent = parent_field.get(body),
                        .feeder = feeder_field.get(body),
                        .group = unless_zero(group_field.get(body)),
                        .stretch = stretch_field.get(body)},
              .holder = unless_zero(holder_field.get(body))};
  if (message.responsive) offer.terms.congestion = CongestionControl::ecn;
  if (const Rank rank{clash_rank_field.get(body)}; rank != root_rank) {
    offer.conflict = {
        .rank = rank, .first = clash_first_field.get(body), .second = clash_second_field.get(body)};
  }
  return is_sane(offer.terms) ? std::optional{offer} : std::nullopt;
}

Offer::Body Offer::encode() const {
  Body body{};
  started_field.set(body, started ? 1 : 0);
  workers_field.set(body, static_cast<std::uint8_t>(terms.workers));
  values_field.set(body, terms.values);
  micro_batches_field.set(body, static_cast<std::uint16_t>(terms.micro_batches));
  block_field.set(body, static_cast<std::uint16_t>(terms.block));
  window_field.set(body, static_cast<std::uint32_t>(terms.window));
  scale_field.set(body, std::bit_cast<std::uint64_t>(terms.scale));
  gap_field.set(body, static_cast<std::uint64_t>(terms.gap.count()));
  timeout_field.set(body, static_cast<std::uint64_t>(terms.timeout.count()));
  parent_field.set(body, terms.parent);
  feeder_field.set(body, terms.feeder);
  stretch_field.set(body, terms.stretch);
  group_field.set(body, terms.group.value_or(Ipv4Address{}));
  holder_field.set(body, holder.value_or(Ipv4Address{}));
  const RankConflict shown = conflict.value_or(RankConflict{.rank = root_rank});
  clash_rank_field.set(body, static_cast<std::uint8_t>(shown.rank.value()));
  clash_first_field.set(body, shown.first);
  clash_second_field.set(body, shown.second);
  return body;
}

std::optional<Halt> Halt::decode(Bytes body) {
  if (body.size() < sizeof(Body)) return std::nullopt;
  return Halt{.stretch = halted_stretch_field.get(body),
              .root = unless_zero(next_root_field.get(body))};
}

Halt::Body Halt::encode() const {
  Body body{};
  halted_stretch_field.set(body, stretch);
  next_root_field.set(body, root.value_or(Ipv4Address{}));
  return body;
}

std::optional<ResultGone> ResultGone::decode(Bytes body) {
  if (body.size() < sizeof(Body)) return std::nullopt;
  return ResultGone{.seq = gone_seq_field.get(body)};
}

ResultGone::Body ResultGone::encode() const {
  Body body{};
  gone_seq_field.set(body, seq);
  return body;
}

std::optional<Refusal> Refusal::decode(Bytes body) {
  if (body.size() < sizeof(Body)) return std::nullopt;
  return Refusal{.reason = reason_field.get(body),
                 .expected = expected_field.get(body),
                 .got = got_field.get(body)};
}

Refusal::Body Refusal::encode() const {
  Body body{};
  reason_field.set(body, reason);
  expected_field.set(body, expected);
  got_field.set(body, got);
  return body;
}

}  // namespace triode

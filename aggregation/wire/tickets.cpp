#include "triode/aggregation/wire/tickets.hpp"

namespace triode {
namespace {

namespace in_draw {
constexpr Field<std::uint64_t> taken{0};
constexpr Field<std::uint32_t> incarnation{8};
constexpr Field<std::uint32_t> number{12};
constexpr Field<std::uint32_t> blocks{16};
constexpr Field<Draw::Purpose> purpose{20};
}  // namespace in_draw

namespace in_assignment {
constexpr Field<std::uint64_t> version{0};
constexpr Field<std::uint32_t> incarnation{8};
constexpr Field<Assignment::Kind> kind{12};
constexpr Field<std::uint8_t> owner{13};
constexpr Field<std::uint8_t> index{14};
constexpr Field<std::uint8_t> starts_afresh{15};
constexpr Field<std::uint8_t> addressee{16};
constexpr Field<std::uint8_t> transfers_state{17};
}  // namespace in_assignment

}  // namespace

std::optional<Draw> Draw::decode(Bytes body) {
  if (body.size() < sizeof(Body) || in_draw::purpose.get(body) > Purpose::rejoin)
    return std::nullopt;
  return Draw{.taken = in_draw::taken.get(body),
              .incarnation = in_draw::incarnation.get(body),
              .number = in_draw::number.get(body),
              .blocks = in_draw::blocks.get(body),
              .purpose = in_draw::purpose.get(body)};
}

Draw::Body Draw::encode() const {
  Body body{};
  in_draw::taken.set(body, taken);
  in_draw::incarnation.set(body, incarnation);
  in_draw::number.set(body, number);
  in_draw::blocks.set(body, blocks);
  in_draw::purpose.set(body, purpose);
  return body;
}

std::optional<Assignment> Assignment::decode(Bytes body) {
  if (body.size() < sizeof(Body) || in_assignment::kind.get(body) > Kind::transfer)
    return std::nullopt;
  return Assignment{.version = in_assignment::version.get(body),
                    .incarnation = in_assignment::incarnation.get(body),
                    .kind = in_assignment::kind.get(body),
                    .owner = Rank{in_assignment::owner.get(body)},
                    .index = in_assignment::index.get(body),
                    .starts_afresh = in_assignment::starts_afresh.get(body) != 0,
                    .addressee = Rank{in_assignment::addressee.get(body)},
                    .transfers_state = in_assignment::transfers_state.get(body) != 0};
}

Assignment::Body Assignment::encode() const {
  Body body{};
  in_assignment::version.set(body, version);
  in_assignment::incarnation.set(body, incarnation);
  in_assignment::kind.set(body, kind);
  in_assignment::owner.set(body, static_cast<std::uint8_t>(owner.value()));
  in_assignment::index.set(body, index);
  in_assignment::starts_afresh.set(body, starts_afresh ? 1 : 0);
  in_assignment::addressee.set(body, static_cast<std::uint8_t>(addressee.value()));
  in_assignment::transfers_state.set(body, transfers_state ? 1 : 0);
  return body;
}

}  // namespace triode

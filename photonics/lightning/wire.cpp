#include "triode/photonics/lightning/wire.hpp"

#include <algorithm>

namespace triode::photonics {
namespace {

enum class WireKind : std::uint8_t { request, answer, rejection };

constexpr std::uint16_t mark_and_version = 0x4C01;  // 'L', 1
constexpr std::size_t wire_header_size = 8;
constexpr Field<std::uint16_t> mark_field{0};
constexpr Field<WireKind> kind_field{2};
constexpr Field<std::uint8_t> detail_field{3};  // the length of a name, or a rejection's cause
constexpr Field<std::uint32_t> id_field{4};

constexpr Field<std::uint64_t> nanoseconds_field{8};
constexpr Field<std::uint32_t> cycles_field{16};
constexpr Field<std::uint16_t> class_field{20};
constexpr Field<std::uint16_t> count_field{22};

constexpr Field<std::int16_t> output_field(std::size_t index) { return {24 + (2 * index)}; }

bool is_of_kind(Bytes datagram, WireKind kind) {
  return datagram.size() >= wire_header_size && mark_field.get(datagram) == mark_and_version &&
         kind_field.get(datagram) == kind;
}

Datagram begin_datagram(WireKind kind, std::size_t detail, RequestId id,
                        std::string_view text = {}) {
  Datagram datagram(wire_header_size + text.size());
  mark_field.set(datagram, mark_and_version);
  kind_field.set(datagram, kind);
  detail_field.set(datagram, static_cast<std::uint8_t>(detail));
  id_field.set(datagram, id.value());
  std::ranges::copy(text, datagram.begin() + wire_header_size);
  return datagram;
}

std::string text_of(Bytes bytes) { return {bytes.begin(), bytes.end()}; }

}  // namespace

std::size_t Request::size_for(std::string_view model, std::size_t inputs) {
  return wire_header_size + model.size() + inputs;
}

std::optional<Request> Request::parse(Bytes datagram) {
  if (!is_of_kind(datagram, WireKind::request)) return std::nullopt;
  const Bytes body = datagram.subspan(wire_header_size);
  const std::size_t name_size = detail_field.get(datagram);
  if (name_size > body.size()) return std::nullopt;
  return Request{.id = RequestId{id_field.get(datagram)},
                 .model = text_of(body.first(name_size)),
                 .input = body.subspan(name_size)};
}

Datagram Request::encode() const {
  Datagram datagram = begin_datagram(WireKind::request, model.size(), id, model);
  datagram.insert(datagram.end(), input.begin(), input.end());
  return datagram;
}

std::size_t Answer::size_for(std::size_t outputs) { return output_field(outputs).offset; }

std::optional<Reply> Reply::parse(Bytes datagram) {
  if (is_of_kind(datagram, WireKind::rejection)) {
    return Reply{RequestId{id_field.get(datagram)},
                 Rejection{.cause = static_cast<Rejection::Cause>(detail_field.get(datagram)),
                           .text = printable(text_of(datagram.subspan(wire_header_size)))}};
  }
  if (!is_of_kind(datagram, WireKind::answer) || datagram.size() < Answer::size_for(1) ||
      datagram.size() != Answer::size_for(count_field.get(datagram))) {
    return std::nullopt;
  }
  Answer answer{.inference = {.outputs = std::vector<std::int32_t>(count_field.get(datagram)),
                              .cycles = {cycles_field.get(datagram)}},
                .computing = Duration{static_cast<Duration::rep>(nanoseconds_field.get(datagram))}};
  for (std::size_t index = 0; std::int32_t& output : answer.inference.outputs) {
    output = output_field(index++).get(datagram);
  }
  return Reply{RequestId{id_field.get(datagram)}, std::move(answer)};
}

Datagram Reply::encode() const {
  if (const auto* rejection = std::get_if<Rejection>(&content)) {
    return begin_datagram(WireKind::rejection, static_cast<std::size_t>(rejection->cause), id,
                          rejection->text);
  }
  const auto& [inference, computing] = std::get<Answer>(content);
  Datagram datagram = begin_datagram(WireKind::answer, 0, id);
  datagram.resize(Answer::size_for(inference.outputs.size()));
  nanoseconds_field.set(datagram, static_cast<std::uint64_t>(computing.count()));
  cycles_field.set(datagram, static_cast<std::uint32_t>(inference.cycles.count));
  class_field.set(datagram, static_cast<std::uint16_t>(inference.best()));
  count_field.set(datagram, static_cast<std::uint16_t>(inference.outputs.size()));
  for (std::size_t index = 0; const std::int32_t output : inference.outputs) {
    output_field(index++).set(datagram, static_cast<std::int16_t>(output));
  }
  return datagram;
}

std::string printable(std::string_view text) {
  std::string shown{text};
  std::ranges::replace_if(
      shown, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, '?');
  return shown;
}

}  // namespace triode::photonics

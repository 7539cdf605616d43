#include "triode/experiments/sim/simulated_host.hpp"

#include <fmt/format.h>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {
namespace {

// What fits in a frame's own parts, beside its payload.
bool has_short_ends(const OutgoingDatagram& datagram) {
  return datagram.header.size() <= Frame::max_headers - DatagramView::max_size &&
         datagram.trailer.size() <= Frame::max_trailer;
}

// Most frames are just as make_datagram() made them, which spares a search.
std::array<Bytes, 3> payload_in(const Frame& frame, const DatagramView& view) {
  const std::size_t offset = view.payload_offset();
  if (offset > frame.headers().size() || offset + view.payload_size() != frame.size())
    return frame.pieces(offset, view.payload_size());
  return {frame.headers().subspan(offset), frame.payload().bytes(), frame.trailer()};
}

}  // namespace

SimulatedHost::SimulatedHost(const Context& context, SwitchAddress address, Ingress& uplink,
                             Port port)
    : frames_{context.frames},
      address_{address},
      uplink_{uplink},
      port_{port},
      is_strict_{context.is_strict},
      loopback_{context.clock,
                {.delay = std::chrono::microseconds{1}},
                no_seed_,
                {.receive = [this](const Frame& frame) { deliver(frame); }, .end_batch = [] {}}} {}

std::uint16_t SimulatedHost::open(std::uint16_t udp_port, AppRunner& runner) {
  if (udp_port == 0) {
    while (next_free_port_ != 0 && apps_.contains(next_free_port_)) ++next_free_port_;
    if (next_free_port_ == 0) throw InputError{"the host has no UDP port left; put less on it"};
    udp_port = next_free_port_;
  }
  if (!apps_.emplace(udp_port, &runner).second)
    throw InputError{fmt::format("another app on the host has UDP port {}", udp_port)};
  return udp_port;
}

MutableBytes SimulatedHost::transmit(std::uint16_t udp_port, const OutgoingDatagram& datagram) {
  const auto& [to, header, body_size, trailer, is_length_only, ecn, label] = datagram;
  const Route route{.from = {.mac = address_.mac, .ip = address_.ip, .udp_port = udp_port},
                    .to = {.mac = label.value_or(MacAddress::derived_from(to.ip)),
                           .ip = to.ip,
                           .udp_port = to.port},
                    .ecn = ecn};
  const bool is_apart = has_short_ends(datagram);
  MutableBytes body;
  if (is_apart) {
    being_filled_ = is_length_only ? Payload::length_only(body_size) : frames_.payload(body_size);
    if (!is_length_only) body = being_filled_.bytes_to_fill();
  } else {
    being_filled_ = frames_.payload(header.size() + body_size + trailer.size());
    const MutableBytes whole = being_filled_.bytes_to_fill();
    std::ranges::fill(std::ranges::copy(header, whole.begin()).out, whole.end(), 0);
    std::ranges::copy(trailer, whole.last(trailer.size()).begin());
    if (!is_length_only) body = whole.subspan(header.size(), body_size);
  }
  Frame frame = make_datagram(frames_, route, is_apart ? header : Bytes{}, being_filled_,
                              is_apart ? trailer : Bytes{});
  // Links only queue a frame, so there is still time to fill it.
  if (to.ip == address_.ip && !label) {
    loopback_.send(std::move(frame));
  } else {
    uplink_.receive(port_, std::move(frame));
  }
  return body;
}

Refused SimulatedHost::flaw_in(const Frame& frame, const DatagramView& view) const {
  const MacAddress mac = view.ethernet.destination();
  if (mac != address_.mac && !mac.is_multicast()) return DropReason{"wrong_mac_address"};
  if (view.payload_offset() + view.payload_size() > frame.size()) return DropReason{"truncated"};
  if (!view.ip.header_is_intact()) return DropReason{"bad_ip_checksum"};
  if (view.udp.checksum() == 0 || view.checksum_is_unfinished()) return std::nullopt;
  const std::size_t length = view.udp.length();
  if (frame.add_to(view.ip.pseudo_header(length), view.udp_offset(), length).verifies())
    return std::nullopt;
  return DropReason{"bad_udp_checksum"};
}

Refused SimulatedHost::send(Frame frame) {
  ++tally().frames_out;
  deliver(frame);
  return std::nullopt;
}

void SimulatedHost::deliver(const Frame& frame) {
  std::array<std::uint8_t, DatagramView::max_size> spare;
  auto view = DatagramView::parse(frame.headers());
  if (!view) view = DatagramView::parse(frame.view_start(spare));
  if (!view || view->ip.destination() != address_.ip) return;
  const auto app = apps_.find(view->udp.destination_port());
  Refused refusal = is_strict_ ? flaw_in(frame, *view) : std::nullopt;
  if (!refusal && app == apps_.end()) refusal = DropReason{"closed_port"};
  if (refusal) {
    dropped_.add(*refusal);
    return;
  }
  app->second->receive(
      {{view->ip.source(), view->udp.source_port()}, view->ip.ecn(), payload_in(frame, *view)});
}

}  // namespace triode

#include "triode/host/live_socket.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {

void LiveSocket::open(std::uint16_t port, AppRunner& runner) {
  driver_ = std::make_unique<UdpDriver>(
      loop_, UdpAddress{address_, port},
      UdpDriver::Listener{.on_datagram =
                              [&runner](Bytes payload, const UdpDriver::Arrival& arrival) {
                                runner.receive({arrival.from, arrival.ecn, {payload}});
                              },
                          .on_batch_end = [this] { flush(); }});
}

void LiveSocket::flush() {
  if (!driver_) return;
  driver_->flush();
  if (driver_->send_error() == 0 || std::exchange(has_warned_, true)) return;
  log_warning(
      fmt::format("a datagram could not be sent, and is lost: {}; is there a route from {}?",
                  error_text(driver_->send_error()), to_string(address_)));
}

MutableBytes LiveSocket::send(const OutgoingDatagram& datagram) {
  if (datagram.label) throw std::invalid_argument{"only a simulated host can send with a label"};
  constexpr std::uint8_t loopback = 127;
  if (address_.octets[0] == loopback && datagram.to.ip.octets[0] != loopback) {
    throw std::invalid_argument{
        fmt::format("it sent to {}, which {} cannot reach; give this host's own --address",
                    to_string(datagram.to.ip), to_string(address_))};
  }
  const MutableBytes whole = driver_->add(
      datagram.to, datagram.header.size() + datagram.body_size + datagram.trailer.size(),
      datagram.ecn);
  std::ranges::copy(datagram.header, whole.begin());
  std::ranges::copy(datagram.trailer, whole.last(datagram.trailer.size()).begin());
  const MutableBytes body = whole.subspan(datagram.header.size(), datagram.body_size);
  if (!datagram.is_length_only) return body;
  std::ranges::fill(body, 0);
  return {};
}

}  // namespace triode

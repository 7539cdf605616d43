// An app's UDP port on a real socket.
#pragma once

#include "triode/host/app_runner.hpp"
#include "triode/host/udp_driver.hpp"

namespace triode {

class LiveSocket final : public AppSocket {
 public:
  // It listens at that one address of this machine.
  LiveSocket(EventLoop& loop, Ipv4Address address) : loop_{loop}, address_{address} {}

  void open(std::uint16_t port, AppRunner& runner) override;
  [[nodiscard]] ByteSize receive_buffer() const override { return driver_->receive_buffer(); }
  MutableBytes send(const OutgoingDatagram& datagram) override;
  void flush() override;

 private:
  EventLoop& loop_;
  Ipv4Address address_;
  std::unique_ptr<UdpDriver> driver_;
  bool has_warned_ = false;
};

}  // namespace triode

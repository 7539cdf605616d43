// The receiving half of an open live port. It undoes offloads as far as needed, and hands each
// frame to the switch or counts it as dropped.
#pragma once

#include <memory>

#include "triode/emu_core/fabric/device.hpp"
#include "triode/pcap_io/live/port_interface.hpp"
#include "triode/pcap_io/live/receiver.hpp"

namespace triode {

class PortInput : Pinned {
 public:
  PortInput(PortInterface& interface, FramePool& frames, LiveIngress& ingress,
            std::unique_ptr<FrameReceiver> receiver, Io io)
      : interface_{interface},
        frames_{frames},
        ingress_{ingress},
        receiver_{std::move(receiver)},
        io_{io} {}

  enum class Outcome : std::uint8_t { received, idle, gone };
  Outcome receive_batch();

  [[nodiscard]] FrameReceiver& receiver() const { return *receiver_; }
  [[nodiscard]] Io io() const { return io_; }

 private:
  void admit(FrameReceiver::Arrival arrival);
  VirtioHeader infer_offload_of(const Payload& bytes);
  void refuse(DropReason reason, bool is_tcp = false);

  PortInterface& interface_;
  FramePool& frames_;
  LiveIngress& ingress_;
  std::unique_ptr<FrameReceiver> receiver_;
  Io io_;
};

}  // namespace triode

// The interface for receiving a Linux interface's frames, by libpcap or by a packet socket. Any OS
// thread may open or close a receiver.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "triode/emu_core/fabric/port.hpp"
#include "triode/pcap_io/live/virtio_header.hpp"

namespace triode {

inline constexpr DropReason truncated_frame{"truncated"};
inline constexpr DropReason merged_frame{"merged_frame"};

class FrameReceiver : public Interface {
 public:
  struct Arrival {
    Payload bytes;
    std::optional<VirtioHeader> offload;  // empty under libpcap, which does not report it
    Refused loss;                         // set if the frame was lost, and there are no bytes
  };
  using Visit = std::function<void(Arrival)>;

  // Enough to amortise the system calls, and few enough that other ports and timers get a turn.
  static constexpr std::size_t batch_size = 64;

  // Becomes readable when frames wait.
  [[nodiscard]] virtual int descriptor() const = 0;
  // Takes a batch of waiting frames, and never blocks. Returns false if the interface is gone.
  virtual bool receive(const Visit& visit) = 0;
  // The frames lost, since the last call, because too many were waiting.
  virtual std::uint64_t take_kernel_drops() = 0;
};

}  // namespace triode

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "triode/pcap_io/live/offload.hpp"

namespace triode {

// The frames that arrive at an interface.
class Receiver : public Interface {
 public:
  struct Arrival {
    Bytes bytes;  // they last only for the call
    bool is_whole = true;
    std::optional<VirtioHeader>
        offload;  // what the sender's offloads left undone, if that is known
  };
  using Visit = std::function<void(const Arrival&)>;

  // Becomes readable when frames wait.
  [[nodiscard]] virtual int descriptor() const = 0;
  // Takes a batch of waiting frames, and never blocks. Returns false if the interface is gone.
  virtual bool receive(const Visit& visit) = 0;
  // The frames lost, since the last call, because too many were waiting.
  virtual std::uint64_t take_kernel_drops() = 0;

 protected:
  // Enough to share out the system calls, and few enough that other ports and timers get a turn.
  static constexpr std::size_t batch_size = 64;
};

// Both throw a RunError.

// libpcap's memory-mapped ring.
std::unique_ptr<Receiver> open_packet_ring(const std::string& interface);
// A packet socket, which tells of each frame's offloads.
std::unique_ptr<Receiver> open_raw_receiver(int interface_index);

}  // namespace triode

#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "triode/emu_core/net/bytes.hpp"
#include "triode/pcap_io/pcap_handle.hpp"

namespace triode {

// The frames that arrive at an interface, through libpcap's memory-mapped ring.
class PacketRing {
 public:
  // Takes a frame's bytes, which last only for the call, and whether those are all of it.
  using Receiver = std::function<void(Bytes frame, bool is_whole)>;

  // Throws a RunError.
  explicit PacketRing(const std::string& interface);

  // Becomes readable when frames wait.
  [[nodiscard]] int descriptor() const;
  // Takes up to `most` waiting frames, and never blocks. Returns false if the interface is gone.
  bool receive(std::size_t most, const Receiver& receiver);
  // The frames lost, since the last call, because the ring was full.
  std::uint64_t take_kernel_drops();

 private:
  PcapHandle handle_;
  unsigned drops_reported_ = 0;
};

}  // namespace triode

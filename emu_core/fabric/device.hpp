// The interfaces between a switch and its ports: Ingress takes received frames, and PortDevice
// sends frames. Live interfaces, captures and tests all plug in here.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "triode/emu_core/fabric/ledger.hpp"
#include "triode/emu_core/net/segments.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

// A frame's direction, as the switch sees it.
enum class Direction : std::uint8_t { in, out };

// The bytes that a frame counts against a queue's memory limit.
inline std::size_t memory_of(const Frame& frame) { return frame.size() + Frame::max_headers; }

// Where ports deliver what they receive.
class Ingress : public Interface {
 public:
  virtual void receive(Port port, Frame frame) = 0;
  // The same for each of the datagrams that offload merged into one frame.
  virtual void receive_merged(Port port, Segments datagrams) = 0;
  // Counts as dropped a frame that arrived, but cannot be given to the program.
  virtual void refuse(Port port, DropReason reason) = 0;
  // Ends a batch of receive() and refuse() calls, and flushes the frames that they caused.
  virtual void end_batch() = 0;
};

// The further calls that a port on a Linux interface makes to the switch.
class LiveIngress : public Ingress {
 public:
  // The size of the datagrams that offload merged into the frame, or zero if the program cannot
  // tell it.
  virtual std::size_t datagram_size_in(const Frame& frame) = 0;
  // A link is taken to be up until this says otherwise.
  virtual void change_link(bool is_up) = 0;
};

struct DeviceCounters {
  std::uint64_t frames_out = 0;
  DropCounts dropped_out;
  // Frames that the kernel discarded before the switch could see them.
  std::uint64_t kernel_drops = 0;
};

// The sending side of a port: a Linux interface, a capture file or an emulated link.
class PortDevice : public Interface {
 public:
  // Takes a frame, to leave no later than the next flush(), or says why it cannot.
  virtual Refused send(Frame frame) = 0;
  // Whether it is sure to take datagrams that are merged, if each is an IP packet of this size.
  [[nodiscard]] virtual bool takes_merged(std::size_t /*packet_size*/) const { return false; }
  // Takes all of them or none. Call it only if takes_merged() has said so during this event.
  virtual Refused send_merged(Segments /*datagrams*/) { return DropReason{"merged_frame"}; }
  virtual void flush() {}
  // The largest IP packet that the device carries, if there is a limit.
  [[nodiscard]] virtual std::optional<std::size_t> mtu() const { return std::nullopt; }
  // The name of the receive method, "pcap" or "raw". Empty for a device that has no such choice.
  [[nodiscard]] virtual std::string_view io() const { return {}; }
  // If not, mtu() is always nothing, and need not be asked for each frame.
  [[nodiscard]] virtual bool may_have_mtu() const { return true; }
  [[nodiscard]] virtual ByteSize queue_depth() const { return {}; }
  [[nodiscard]] const DeviceCounters& counters() const { return counters_; }

 protected:
  DeviceCounters& tally() { return counters_; }

 private:
  DeviceCounters counters_;
};

}  // namespace triode

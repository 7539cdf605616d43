// The settings that all parts of a worker's protocol share, and the interface through which they
// send.
#pragma once

#include <cstdint>

#include "triode/aggregation/wire/codec.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

inline constexpr Duration live_timer_slack = std::chrono::microseconds{200};

struct WorkerSetup {
  Ipv4Address root;
  std::uint16_t udp_port = default_udp_port;
  JobId job;
  Rank rank;
  std::size_t workers = 0;  // the size that the job must have, or zero for any
  // Random: it tells this worker from any other of the same rank. Workers of one process share its
  // upper half.
  std::uint64_t nonce = 0;
  std::size_t mtu = 0;
  // Set on a real host, which knows only its own link's MTU, and not whether merged datagrams
  // arrive.
  bool probes_path = false;
  Duration timer_slack{};   // by which a real host's timers and packets may be late
  ByteSize receive_buffer;  // the datagrams that the host can hold for us
  ByteSize early_results;
  Duration deadline{};
};

// Where the core puts what it sends.
class Outbox : public Interface {
 public:
  // Queues a message, and returns the place for its values, to be filled before the next call.
  virtual MutableBytes add(Ipv4Address to, const Message& message) = 0;
};

}  // namespace triode

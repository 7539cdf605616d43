// The reorder engine, which releases each flow's packets in their order of arrival.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "triode/packet_threads/engine/thread_environment.hpp"
#include "triode/packet_threads/program.hpp"

namespace triode {

struct OutgoingFrame {
  std::optional<Destination> destination;  // none for the body of a datagram in egress's burst
  Frame frame;
};

// The result of a packet's thread: the packet, its verdict, and the frames that it emitted.
struct PacketOutcome {
  Frame packet;
  Verdict verdict;
  std::vector<OutgoingFrame> emitted;
  Time arrival;
};

// Threads finish in any order. This carries out their outcomes in each flow's order of arrival,
// and enters them in the ledger.
class ReorderEngine : Pinned {
 public:
  // Flows whose numbers are equal modulo this are ordered as one.
  static constexpr std::size_t max_flows = 4096;

  struct Ticket {
    std::size_t flow;
    std::uint64_t position;
  };

  ReorderEngine(const ThreadEnvironment& environment, Ledger& ledger)
      : environment_{environment}, ledger_{ledger} {}

  Ticket admit(Flow flow);
  // Leaves `outcome.emitted` empty, so that the caller can reuse its memory.
  void finish(Ticket ticket, PacketOutcome& outcome);

  // Carries out an outcome at once, with no ticket. That keeps the order only if no thread parks.
  void release(Verdict verdict, PacketOutcome& outcome);

  // The finished packets that wait for an earlier one.
  [[nodiscard]] std::size_t held() const { return held_.size(); }

 private:
  struct Progress {
    std::uint64_t admitted = 0;
    std::uint64_t released = 0;
  };

  const ThreadEnvironment& environment_;
  Ledger& ledger_;
  std::vector<Progress> flows_;
  std::map<std::pair<std::size_t, std::uint64_t>, PacketOutcome> held_;
};

}  // namespace triode

#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "triode/packet_threads/engine/surroundings.hpp"
#include "triode/packet_threads/program.hpp"

namespace triode {

struct Emission {
  Destination destination;
  Frame frame;
};

// What a packet's thread leaves behind.
struct Outcome {
  Frame packet;
  Verdict verdict;
  std::vector<Emission> emitted;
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

  ReorderEngine(const Surroundings& surroundings, Ledger& ledger)
      : surroundings_{surroundings}, ledger_{ledger} {}

  Ticket admit(Flow flow);
  // Leaves the list of emissions empty, for the caller to use again.
  void finish(Ticket ticket, Outcome& outcome);

  // The finished packets that wait for an earlier one.
  [[nodiscard]] std::size_t held() const { return held_.size(); }

 private:
  struct Progress {
    std::uint64_t admitted = 0;
    std::uint64_t released = 0;
  };

  void release(std::size_t flow, Outcome& outcome);

  const Surroundings& surroundings_;
  Ledger& ledger_;
  std::vector<Progress> flows_;
  std::map<std::pair<std::size_t, std::uint64_t>, Outcome> held_;
};

}  // namespace triode

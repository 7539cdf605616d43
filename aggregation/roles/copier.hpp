// Copies a job's results on their way down, to the workers and copiers that have subscribed here.
#pragma once

#include "triode/aggregation/roles/fanout.hpp"
#include "triode/aggregation/roles/uplink.hpp"

namespace triode {

struct CopierCounters {
  std::uint64_t results = 0;  // that came down
};

class Copier : Pinned {
 public:
  // Results come from the `feeder`, which is the root or another copier.
  Copier(Chip& chip, const SwitchAddress& address, Bridge& bridge, const JobSettings& job,
         const SwitchAddress& feeder);

  Verdict on_subscription(PacketThread& thread, const Received& packet);
  // Returns why it sent no copies, if it did not.
  std::optional<DropReason> copy(PacketThread& thread, const Received& packet);
  // Answers what only a root can take.
  Verdict refuse(PacketThread& thread, const Received& packet) const;
  // Frees its tables' names.
  void close() { chip_.close(); }

  [[nodiscard]] std::uint16_t udp_port() const { return feeder_.udp_port(); }
  [[nodiscard]] CopierCounters counters() const { return counters_.inspect(0); }

 private:
  Chip chip_;
  Courier courier_;
  Upstream feeder_;
  Fanout fanout_;
  SharedArray<Crew> subscribed_;
  SharedArray<CopierCounters> counters_;
};

}  // namespace triode

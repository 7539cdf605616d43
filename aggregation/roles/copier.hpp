// Copies a job's results on their way down, to the workers and copiers that have subscribed here.
#pragma once

#include "triode/aggregation/roles/multicast_node.hpp"
#include "triode/aggregation/roles/uplink.hpp"

namespace triode {

struct CopierCounters {
  std::uint64_t results = 0;  // received from the feeder and copied
};

class ResultCopier : Pinned {
 public:
  // Results come from the `feeder`, which is the root or another copier.
  ResultCopier(Chip& chip, const SwitchAddress& address, Bridge& bridge, const JobSettings& job,
               const SwitchAddress& feeder);

  Verdict on_subscription(PacketThread& thread, const ReceivedMessage& packet);
  // Sends a result down every branch, or returns the reason to drop it.
  std::optional<DropReason> copy(PacketThread& thread, const ReceivedMessage& packet);
  // Refuses a message that only a root can handle.
  Verdict refuse(PacketThread& thread, const ReceivedMessage& packet) const;
  // Frees its tables' names.
  void close() { chip_.close(); }

  [[nodiscard]] std::uint16_t udp_port() const { return sender_.udp_port(); }
  [[nodiscard]] CopierCounters counters() const { return counters_.inspect(0); }

 private:
  Chip chip_;
  MessageSender sender_;
  UpstreamSender feeder_;
  MulticastNode multicast_;
  SharedArray<WorkerGroup> subscribed_;
  SharedArray<CopierCounters> counters_;
};

}  // namespace triode

// The callbacks through which a root consults its straggler handling.
#pragma once

#include <optional>

#include "triode/aggregation/roles/message_sender.hpp"
#include "triode/aggregation/roles/slot.hpp"
#include "triode/packet_threads/program.hpp"

namespace triode {

// Under `share`: the ranks that hold a generation's tickets. Its blocks wait for exactly them.
struct Seal {
  RankSet ranks;
  RunNumber run;
  std::uint32_t generation = 0;
  std::uint16_t attempt = 0;
  bool calls_for_state = false;
};

// Hooks decide when a block may close without some workers. They choose only the moment: the root
// still makes each result once, from exactly the workers that it names. This base class waits for
// every worker.
class RootHooks : public Interface {
 public:
  // How long a block may wait for a straggler. Zero means for ever.
  [[nodiscard]] virtual Duration timeout() const { return {}; }
  // The fewest workers from which a result can be made, or nothing if all are required.
  [[nodiscard]] virtual std::optional<std::size_t> quorum() const { return std::nullopt; }

  // The job is being removed: the policy must start no more threads.
  virtual void on_removal() {}

  virtual void on_run_start(Thread& /*thread*/) {}
  // The ranks sent a contribution, whether or not it counted, or said that they are back.
  virtual void on_presence(Thread& /*thread*/, const RankSet& /*ranks*/) {}
  // The ranks are being added to the block, whose contributors already include them. It cannot
  // close during this call. Returns whether to close it now; a complete block closes in any case.
  virtual bool on_contribution(Thread& /*thread*/, std::size_t /*slot*/, const Slot& /*block*/,
                               const RankSet& /*ranks*/) {
    return false;
  }
  // The rank is in this open block, and has sent all that it can until the result comes.
  virtual void on_waiting(Thread& /*thread*/, Rank /*rank*/, const Slot& /*block*/) {}
  virtual void on_close(Thread& /*thread*/, std::size_t /*slot*/, const Slot& /*block*/) {}

  // The rest serve only a job that shares work.

  virtual Verdict on_draw(PacketThread& /*thread*/, const ReceivedMessage& /*draw*/,
                          RunNumber /*run*/) {
    return drop("malformed");
  }
  virtual Seal latest_seal(Thread& /*thread*/) { return {}; }
  // For the control plane: one beyond the last block for which work has been handed out.
  [[nodiscard]] virtual std::uint64_t end_of_work(RunNumber /*run*/) const { return 0; }
};

}  // namespace triode

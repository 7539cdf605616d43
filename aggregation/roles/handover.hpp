// Moves a run to other roles, or to another root, between two blocks.
//
// A run is divided into stretches, each under one plan. To end a stretch, the root chooses the
// first block that it will not accept, and tells the workers to halt there. They keep asking to
// resume, each time saying which results they have. Once they have them all, the root can be
// replaced, and the root that gets the HandoverState answers with the new settings. So exactly one
// root sums each block, and no result is lost with the old root's history.
#pragma once

#include <limits>
#include <memory>

#include "triode/aggregation/roles/handover_state.hpp"
#include "triode/aggregation/roles/membership.hpp"

namespace triode {

// How close a halted job is to being ready for a handover.
struct DrainStatus {
  HandoverState handover;
  RankSet behind;  // workers that answered recently, and still lack results
  RankSet silent;  // workers that did not answer in time: they have ended or are frozen
  // Some blocks before handover.next_seq are still open. The next root can neither sum them nor
  // repeat their results.
  bool abandons_blocks = false;
  // Every thread that began before the halt has ended. Until then, one may still open a block.
  bool is_settled = false;
};

class RootHandover : Pinned {
 public:
  struct Stretch {
    std::uint64_t first_seq = 0;
    std::uint64_t end_seq = std::numeric_limits<std::uint64_t>::max();
    // Workers that have not yet asked this root for their settings. Their blocks are dropped: with
    // an older, wider window, they could push results that they lack out of the history.
    RankSet uninformed;
  };

  RootHandover(Chip& chip, const JobSettings& job, const MessageSender& sender,
               RunMembership& membership);

  // For packet threads.

  // The range of blocks that this root accepts. Takes no XTXN in a run that was never halted.
  Stretch stretch_of(Thread& thread, const Run& run);
  Verdict on_resume(PacketThread& thread, const ReceivedMessage& packet, const Run& run,
                    RootHooks& hooks);
  void on_informed(Thread& thread, Rank rank);
  // Sends `halt` to a worker that retransmits or draws after missing a whole halt, so that it asks
  // to resume.
  void remind(PacketThread& thread, const ReceivedMessage& packet, const Run& run);

  // For the control plane.

  // Halts the job. Call it until the status is settled and nobody is behind; each call sends `halt`
  // again. A worker counts as silent once it has not answered for `patience`.
  DrainStatus halt(const SharedArray<Slot>& slots, Duration patience, const RootHooks& hooks);
  // Goes on after a halt, with the same roles.
  void resume();
  void take_over(const HandoverState& handover, RootHooks& hooks);

 private:
  // What a worker said in its latest `resume`.
  struct ResumeRecord {
    RunNumber run;
    std::uint32_t stretch = 0;  // in which it last asked to resume
    std::uint64_t has_all_below = 0;
    Time last_heard;
  };

  [[nodiscard]] MessageSender::EncodedMessage pack_halt(Thread& thread, Epoch epoch,
                                                        std::uint32_t stretch,
                                                        std::uint64_t seq) const;
  DrainStatus drain_status(Thread& thread, const Run& run, std::uint64_t end, Duration patience);

  Chip& chip_;
  const JobSettings& job_;
  const MessageSender& sender_;
  RunMembership& membership_;
  SharedArray<Stretch> stretch_;
  SharedArray<ResumeRecord> answers_;  // by rank
  // Only the control plane uses these two, so they are not in the chip's memory.
  Time halted_at_;
  std::weak_ptr<void> earlier_threads_;  // expires when those that began before the halt end
};

// What a switch keeps of a job whose root it no longer is.
struct Redirect {
  // Answers a worker with a `halt` that names the new root.
  Verdict answer(PacketThread& thread, const ReceivedMessage& packet,
                 const MessageSender& sender) const;

  std::uint16_t udp_port = default_udp_port;
  HandoverState handover;
  std::optional<Ipv4Address> root;  // none while the job is between roots
};

}  // namespace triode

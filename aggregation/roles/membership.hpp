// Who is in a job's current run, and how a new run replaces it.
//
// Joining workers wait in a list of pending joins, separate from the current run. Each new one
// makes the root offer a new epoch, and the new run starts only once every rank has echoed that
// epoch. So neither a rank that restarts alone nor a delayed join disturbs the current run. A
// second launch of all ranks is refused while the run is alive. Only in a job that shares work can
// a rank that restarts alone take its dead predecessor's place.
#pragma once

#include <optional>

#include "triode/aggregation/roles/job.hpp"
#include "triode/aggregation/roles/liveness_check.hpp"
#include "triode/aggregation/roles/multicast_node.hpp"
#include "triode/aggregation/roles/root_hooks.hpp"

namespace triode {

struct Run {
  RunNumber number;  // zero before the first
  Epoch epoch;

  std::size_t block = 0;  // agreed on joining; zero if the workers did not join
  VlanTags group_tags;
  bool group_takes_merged = true;
  bool is_halted = false;               // see handover.hpp
  std::uint32_t stretch = 0;            // see handover.hpp
  Time last_packet;                     // only in replay
  Time forgotten_at = Time::max();      // only in a plain job
  std::uint32_t newest_generation = 0;  // only in a plain job

  void begin_next(Epoch its_epoch, std::size_t its_block) {
    number = RunNumber{number.value() + 1};
    epoch = its_epoch;
    block = its_block;
    stretch = 0;
  }

  [[nodiscard]] bool exists() const { return number != RunNumber{}; }
  [[nodiscard]] bool is_alive(Time now) const { return exists() && now < forgotten_at; }
};

class RunMembership : Pinned {
 public:
  RunMembership(Chip& chip, const JobSettings& job, const JobLayout& layout,
                const MessageSender& sender);

  // `max_block` is what the MTU of the joiner's port allows.
  Verdict join(PacketThread& thread, const ReceivedMessage& join, std::size_t max_block,
               RootHooks& hooks);

  // Returns the run that the packet is to be checked against. Also fills in a `plain` packet's seq
  // and full generation number, for which its header has no room.
  Run run_for(Thread& thread, ReceivedMessage& packet, RootHooks& hooks) {
    if (job_.format == Format::plain) return admit_plain(thread, packet, hooks);
    return job_.adopts_epochs ? admit_recorded(thread, packet, hooks) : current_run(thread);
  }
  // Refuses a packet that is not of the run.
  bool admits(Thread& thread, const ReceivedMessage& packet, const Run& run);
  Run current_run(Thread& thread) { return thread.read(run_, 0); }
  // The run of that number, unless it has ended.
  std::optional<Run> running(Thread& thread, RunNumber number);

  void on_sign_of_life(Thread& thread, const Message& alive) { liveness_.on_answer(thread, alive); }
  void subscribe(Thread& thread, const ReceivedMessage& subscription) {
    if (multicast_) multicast_->subscribe(thread, subscription);
  }
  // A result goes down through the copiers, to those workers that have subscribed there.
  void send_result(Thread& thread, const Run& run, const MessageSender::EncodedMessage& encoded);
  void send_to_all(Thread& thread, const Run& run, const MessageSender::EncodedMessage& encoded);

  void send_to(Thread& thread, const RankSet& ranks, const MessageSender::EncodedMessage& encoded);

  // These three serve a handover. The new root learns each worker's address from its `resume`.
  void readmit(Thread& thread, const ReceivedMessage& packet);
  void send_terms(Thread& thread, const ReceivedMessage& packet, const Run& run,
                  const RootHooks& hooks, std::uint16_t takeovers = 0);
  template <std::invocable<Run&> Change>
  Run change_run(Thread& thread, const Change& change) {
    return thread.update(run_, 0, [&](Run& run) {
      change(run);
      return run;
    });
  }

  [[nodiscard]] Run latest_run() const { return run_.inspect(0); }

 private:
  struct Member {
    ReturnAddress origin;
    std::uint64_t nonce = 0;
    std::uint64_t sent_at = 0;  // of its latest join, by its own clock
    Time last_heard;
    Epoch echoed;
    std::uint16_t max_block = 0;
    std::uint16_t takeovers = 0;  // of its rank, at this root

    [[nodiscard]] bool is_known() const { return origin.port != Port{}; }
  };

  struct PendingJoins {
    bool locked = false;
    Epoch offer;
    // The latest case of two joiners that claim one rank, when it was seen, and how many times they
    // have displaced each other.
    RankConflict conflict;
    Time clash_seen;
    std::size_t clashes = 0;
  };

  struct JoinProgress {
    RankSet missing;
    bool all_echoed = true;
    std::size_t block;
  };

  void join_locked(PacketThread& thread, const ReceivedMessage& join, std::size_t max_block,
                   PendingJoins& joins, RootHooks& hooks);
  JoinProgress join_progress(Thread& thread, Epoch offer);
  LivenessCheck::Finding check_liveness(Thread& thread, const Run& run, Epoch offer,
                                        Duration time_to_answer);
  // These two return whether they have answered the join.
  bool try_to_start(PacketThread& thread, const ReceivedMessage& join, const Run& run,
                    PendingJoins& joins, std::size_t block, RootHooks& hooks);
  bool try_to_take_over(PacketThread& thread, const ReceivedMessage& join, const Run& run,
                        Member joiner, const RootHooks& hooks);
  void start_run(Thread& thread, Epoch epoch, std::size_t block, RootHooks& hooks);
  void stop_merging_for(Thread& thread, const ReceivedMessage& packet);
  Run admit_plain(Thread& thread, ReceivedMessage& packet, RootHooks& hooks);
  Run admit_recorded(Thread& thread, const ReceivedMessage& packet, RootHooks& hooks);
  [[nodiscard]] RunSettings terms(Rank rank, std::size_t block, const RootHooks& hooks) const;
  void send_offer(Thread& thread, const Member& joiner, Epoch epoch, const RankSet& missing,
                  const Offer& offer, std::uint32_t incarnation = 0);

  const JobSettings& job_;
  const JobLayout& layout_;
  const MessageSender& sender_;
  RankSet everyone_;
  SharedArray<Run> run_;
  SharedArray<Member> members_;
  SharedArray<PendingJoins> pending_joins_;
  SharedArray<Member> joiners_;
  LivenessCheck liveness_;
  std::optional<MulticastNode> multicast_;  // if the job has copiers
};

}  // namespace triode

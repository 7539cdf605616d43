// Moves a run to other roles, or to another root, between two blocks.
//
// A run is cut into stretches, each under one plan. To end a stretch, the root fixes the first
// block that it will not take, and tells the workers to halt there. They ask to resume again and
// again, each time saying which results they have. Once they have them all, the root can be
// replaced, and whichever holds the baton answers with new terms. So every block is summed by one
// root alone, and no result is lost with the old one's history.
#pragma once

#include <limits>
#include <memory>

#include "triode/aggregation/roles/baton.hpp"
#include "triode/aggregation/roles/membership.hpp"

namespace triode {

// How far a halt has got.
struct Drain {
  Baton baton;
  RankSet behind;  // they have answered lately, and still lack results
  RankSet silent;  // they have not, so they have ended or are frozen
  // Some blocks before the baton's are open. The next root can neither sum nor repeat them.
  bool abandons_blocks = false;
  // Until then, threads that began before the halt may still open blocks.
  bool is_settled = false;
};

class Handover : Pinned {
 public:
  struct Stretch {
    std::uint64_t first_seq = 0;
    std::uint64_t end_seq = std::numeric_limits<std::uint64_t>::max();
    // They have yet to ask for this root's terms. With an older, wider window, they could push
    // results that they lack out of the history.
    RankSet uninformed;
  };

  Handover(Chip& chip, const JobSettings& job, const Courier& courier, Membership& membership);

  // For packet threads.

  // It takes no XTXN in a run that was never halted.
  Stretch stretch_of(Thread& thread, const Run& run);
  Verdict on_resume(PacketThread& thread, const Received& packet, const Run& run, Policy& policy);
  void on_informed(Thread& thread, Rank rank);
  // A worker that missed a whole halt is told of it when it next asks for something.
  void remind(PacketThread& thread, const Received& packet, const Run& run);

  // For the control plane.

  // Call it until the drain is settled, and nobody is behind. Each call tells the workers again.
  // A worker is silent after so much `patience`.
  Drain halt(const SharedArray<Slot>& slots, Duration patience);
  // Goes on after a halt, with the same roles.
  void resume();
  void take_over(const Baton& baton, Policy& policy);

 private:
  struct Answer {
    RunNumber run;
    std::uint32_t stretch = 0;  // in which it last asked to resume
    std::uint64_t has_all_below = 0;
    Time last_heard;
  };

  [[nodiscard]] Courier::Parcel notice(Thread& thread, Epoch epoch, std::uint32_t stretch,
                                       std::uint64_t seq) const;
  Drain call_roll(Thread& thread, const Run& run, std::uint64_t end, Duration patience);

  Chip& chip_;
  const JobSettings& job_;
  const Courier& courier_;
  Membership& membership_;
  SharedArray<Stretch> stretch_;
  SharedArray<Answer> answers_;  // by rank
  // The control plane's own.
  Time halted_at_;
  std::weak_ptr<void> earlier_threads_;
};

// What a switch keeps of a job whose root it no longer is.
struct Signpost {
  // Tells a worker where to turn.
  Verdict answer(PacketThread& thread, const Received& packet, const Courier& courier) const;

  std::uint16_t udp_port = default_udp_port;
  Baton baton;
  std::optional<Ipv4Address> root;  // none while the job is between roots
};

}  // namespace triode

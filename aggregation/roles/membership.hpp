// Who is in a job's current run, and how a new run replaces it.
//
// Joiners gather in a lobby, apart from the running run. Each new joiner draws a new offered
// epoch, and the offer becomes the run only once every rank has echoed it. So a rank that
// restarts alone, or an old join that arrives late, harms nobody. Nor does a second launch of all
// ranks, which is refused while the run is alive.
#pragma once

#include <optional>

#include "triode/aggregation/roles/fanout.hpp"
#include "triode/aggregation/roles/inquest.hpp"
#include "triode/aggregation/roles/job.hpp"
#include "triode/aggregation/roles/policy.hpp"
#include "triode/chip/chip.hpp"

namespace triode {

struct Run {
  RunNumber number;  // zero before the first
  Epoch epoch;

  std::size_t block = 0;  // zero if the workers did not agree on it with us
  VlanTags group_tags;
  bool group_takes_merged = true;
  bool is_halted = false;               // see handover.hpp
  std::uint32_t stretch = 0;            // likewise
  Time last_packet;                     // in replay
  Time forgotten_at = Time::max();      // in a plain job
  std::uint32_t newest_generation = 0;  // likewise

  void begin_next(Epoch its_epoch, std::size_t its_block) {
    number = RunNumber{number.value() + 1};
    epoch = its_epoch;
    block = its_block;
    stretch = 0;
  }

  [[nodiscard]] bool exists() const { return number != RunNumber{}; }
  [[nodiscard]] bool is_alive(Time now) const { return exists() && now < forgotten_at; }
};

class Membership : Pinned {
 public:
  Membership(Chip& chip, const JobSettings& job, const JobLayout& layout, const Courier& courier);

  // `largest_block` is what the MTU of the joiner's port allows.
  Verdict join(PacketThread& thread, const Received& join, std::size_t largest_block,
               Policy& policy);

  // The run to which a packet belongs. One that belongs to none is refused. A plain packet
  // gets the seq and the whole generation that its header has no room for.
  std::optional<Run> admit(Thread& thread, Received& packet, Policy& policy);
  // The run of that number, unless it has ended.
  std::optional<Run> running(Thread& thread, RunNumber number);

  void on_sign_of_life(Thread& thread, Rank rank) { inquest_.on_answer(thread, rank); }
  void subscribe(Thread& thread, const Received& subscription) {
    if (fanout_) fanout_->subscribe(thread, subscription);
  }
  // A result goes down through the copiers, to those workers that have subscribed there.
  void send_result(Thread& thread, const Run& run, const Courier::Parcel& parcel);
  void send_to_all(Thread& thread, const Run& run, const Courier::Parcel& parcel);

  void send_to(Thread& thread, const RankSet& ranks, const Courier::Parcel& parcel);

  // For a handover, whose new root learns where each worker is from the worker itself.
  void readmit(Thread& thread, const Received& packet);
  void send_terms(Thread& thread, const Received& packet, const Run& run, const Policy& policy);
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
    Origin origin;
    std::uint64_t nonce = 0;
    Time last_heard;
    Epoch echoed;
    std::uint32_t largest_block = 0;

    [[nodiscard]] bool is_known() const { return origin.port != Port{}; }
  };

  struct Lobby {
    bool locked = false;
    Epoch offer;
    // The latest time that a joiner had to take its place back, and how often that has happened.
    Clash clash;
    Time clash_seen;
    std::size_t clashes = 0;
  };

  struct RollCall {
    RankSet missing;
    bool all_echoed = true;
    std::size_t block;
  };

  void join_locked(PacketThread& thread, const Received& join, std::size_t largest_block,
                   Lobby& lobby, Policy& policy);
  RollCall call_roll(Thread& thread, Epoch offer);
  Inquest::Finding examine(Thread& thread, const Run& run, Epoch offer, const Policy& policy);
  void start_run(Thread& thread, Epoch epoch, std::size_t block, Policy& policy);
  void stop_merging_for(Thread& thread, const Received& packet);
  Run admit_plain(Thread& thread, Received& packet, Policy& policy);
  Run admit_recorded(Thread& thread, const Received& packet, Policy& policy);
  [[nodiscard]] Terms terms(Rank rank, std::size_t block, const Policy& policy) const;
  void send_offer(Thread& thread, const Member& joiner, Epoch epoch, const RankSet& missing,
                  const Offer& offer);

  const JobSettings& job_;
  const JobLayout& layout_;
  const Courier& courier_;
  RankSet everyone_;
  SharedArray<Run> run_;
  SharedArray<Member> members_;
  SharedArray<Lobby> lobby_;
  SharedArray<Member> joiners_;
  Inquest inquest_;
  std::optional<Fanout> fanout_;  // if the job has copiers
};

}  // namespace triode

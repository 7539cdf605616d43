// A partial aggregator: it sums the workers below it, sends that partial sum (a "part") to its
// parent, and forgets it.
//
// It is best effort. Whatever it cannot sum passes up, and whatever it loses the workers resend,
// straight to the root. So it may run out of slots, or restart, without harm.
#pragma once

#include "triode/aggregation/roles/uplink.hpp"

namespace triode {

struct PartialCounters {
  std::uint64_t summed = 0;     // contributions that went into a part
  std::uint64_t passed = 0;     // contributions that were passed up unchanged
  std::uint64_t parts = 0;      // parts sent up
  std::uint64_t flushed = 0;    // parts sent up before all the expected workers were in them
  std::uint64_t discarded = 0;  // parts that came too late, or are out of int32's range
};

class PartialAggregator : Pinned {
 public:
  PartialAggregator(Chip& chip, const SwitchAddress& address, Bridge& bridge,
                    const JobSettings& job, const Uplink& uplink);

  Verdict on_enlistment(PacketThread& thread, const ReceivedMessage& packet);
  Verdict on_contribution(PacketThread& thread, const ReceivedMessage& packet);
  // Under `share`, a worker says which ranks will send the next blocks.
  Verdict on_seal(PacketThread& thread, const ReceivedMessage& packet);
  // Learns from a result that passes this switch on its way down.
  void on_result(PacketThread& thread, const Message& result);
  // Stops its timers, and frees its tables' names.
  void close() { chip_.close(); }

  // For reports.
  [[nodiscard]] const JobSettings& job() const { return job_; }
  [[nodiscard]] const Uplink& uplink() const { return uplink_; }
  [[nodiscard]] const PartialLayout& layout() const { return layout_; }
  [[nodiscard]] PartialCounters counters() const { return counters_.inspect(0); }

 private:
  // As at the root, a thread claims, adds and releases, and whoever leaves a sealed part with no
  // writers sends it.
  struct Part {
    enum class State : std::uint8_t { sent, open, sealed };
    enum class Claim : std::uint8_t { granted, duplicate, refused };

    Claim claim(const Message& contribution);
    [[nodiscard]] bool in_use() const { return state != State::sent; }
    [[nodiscard]] bool is_ready() const { return state == State::sealed && writers == 0; }

    BlockId block;
    RankSet contributors;
    Epoch epoch;
    std::uint16_t value_count : 12 = 0;
    bool responsive : 1 = false;
    bool congested : 1 = false;
    std::uint8_t writers = 0;
    State state : 2 = State::sent;
    bool referenced : 1 = false;
    bool flushed : 1 = false;
    bool is_obsolete : 1 = false;  // its block has a result
    bool final : 1 = false;
    bool overflow : 1 = false;
  };

  // The workers that a part waits for: the enlisted ones that the last result named. If no results
  // pass this switch, a flushed part shows who is absent, and a contribution shows who is back.
  struct Awaited {
    WorkerGroup group;
    bool follows_results = false;
  };

  Verdict pass_up(PacketThread& thread, const ReceivedMessage& packet);
  // Seals the block's part, if it is open. The part is sent up if `is_wanted`, and else discarded.
  void flush(Thread& thread, const Message& about, bool is_wanted);
  void flush_overtaken(Thread& thread, std::size_t slot, const Part& complete);
  void age(Thread& thread, std::size_t slot);
  void finish(Thread& thread, std::size_t slot, const Part& part, const VlanTags& tags);

  JobSettings job_;
  Uplink uplink_;
  PartialLayout layout_;
  Chip chip_;
  MessageSender sender_;
  UpstreamSender parent_;
  SharedArray<WorkerGroup> enlisted_;
  SharedArray<Awaited> awaited_;
  SharedArray<Part> parts_;
  SumTable sums_;
  SharedArray<PartialCounters> counters_;
};

}  // namespace triode

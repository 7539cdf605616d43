// Finds out what the path to the root really carries: how large a block, there and back, and
// whether datagrams that the host has merged arrive. A bridge with a small MTU, or one that cannot
// cut merged frames, drops them and tells nobody.
//
// It probes in rounds. Each ends with an empty probe, whose echo shows that the round's other
// probes would have come back by now. It concludes that the path drops a kind of probe only after
// many misses in a row, since any one may be an ordinary loss.
#pragma once

#include <optional>

#include "triode/aggregation/worker/setup.hpp"

namespace triode {

class PathProbe {
 public:
  explicit PathProbe(const WorkerSetup& setup) : setup_{setup} {}

  // Sets the job's block size, in values. No probe is sent before the first call.
  void set_job_block(std::size_t block);
  // Probes again, unless it has just done so. Call it when the root lacks a block that we sent.
  void recheck(Time now);

  void on_echo(const Message& echo, Time now);
  void poll(Time now, Outbox& outbox);
  [[nodiscard]] std::optional<Time> next_poll() const;

  [[nodiscard]] bool is_settled() const;
  // The largest block that passes, if that is less than the job's.
  [[nodiscard]] std::optional<std::size_t> block_limit() const;
  [[nodiscard]] bool loses_merged_sends() const;

 private:
  enum class ProbeKind : std::uint8_t { last, single, merged };

  struct Round {
    std::uint32_t number = 0;
    std::size_t block = 0;
    Time sent;
    bool tests_merging = false;
    bool has_single_echo = false;
  };

  [[nodiscard]] bool knows_size() const;
  [[nodiscard]] std::size_t block_to_try() const;
  void conclude_round(Time now);
  void send(ProbeKind kind, std::size_t block, bool wants_echo, Outbox& outbox) const;

  const WorkerSetup& setup_;
  std::size_t job_block_ = 0;
  std::size_t carried_ = 0;            // the largest block that has come back
  std::optional<std::size_t> missed_;  // the smallest larger block that has not
  std::size_t misses_ = 0;             // of blocks of carried_ + 1 values
  std::size_t merged_misses_ = 0;
  bool has_merged_echo_ = false;
  Round round_;
  bool awaits_echo_ = false;
  Duration round_timeout_{};
  Time next_round_;
};

}  // namespace triode

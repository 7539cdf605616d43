// Finds out what the path to the root really carries: how large a block, there and back, and
// whether datagrams that the host has merged arrive. A bridge with a small MTU, or one that cannot
// cut merged frames, drops them and tells nobody.
//
// It asks in rounds. Each ends with an empty probe, whose echo shows that the others have had their
// chance. Only many such misses in a row are believed, as any one may be an ordinary loss.
#pragma once

#include <optional>

#include "triode/aggregation/worker/setup.hpp"

namespace triode {

class PathProbe {
 public:
  explicit PathProbe(const WorkerSetup& setup) : setup_{setup} {}

  // The size of block, in values, that the job would use. Nothing is sent before the first call.
  void aim_at(std::size_t block);
  // For when the root lacks what we sent. Checks it all again, unless it has just done so.
  void doubt(Time now);

  void on_echo(const Message& echo, Time now);
  void poll(Time now, Outbox& outbox);
  [[nodiscard]] std::optional<Time> next_poll() const;

  [[nodiscard]] bool is_settled() const;
  // The largest block that passes, if that is less than the job's.
  [[nodiscard]] std::optional<std::size_t> narrowest() const;
  [[nodiscard]] bool loses_merged_sends() const;

 private:
  enum class Role : std::uint8_t { last, single, merged };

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
  void send(Role role, std::size_t block, bool wants_echo, Outbox& outbox) const;

  const WorkerSetup& setup_;
  std::size_t aim_ = 0;
  std::size_t carried_ = 0;            // the largest that has come back
  std::optional<std::size_t> missed_;  // the smallest above that, that has not
  std::size_t misses_ = 0;             // of the very next size
  std::size_t merged_misses_ = 0;
  bool has_merged_echo_ = false;
  Round round_;
  bool awaits_echo_ = false;
  Duration patience_{};
  Time next_round_;
};

}  // namespace triode

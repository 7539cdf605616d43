// The worker's side of joining: it repeats its `join`, echoing the root's latest offer, until the
// run starts.
#pragma once

#include <optional>
#include <random>

#include "triode/aggregation/wire/control.hpp"
#include "triode/aggregation/worker/reduction.hpp"
#include "triode/aggregation/worker/setup.hpp"

namespace triode {

class JoinClient {
 public:
  JoinClient(const WorkerSetup& setup, Time now);

  // Takes an offer that says that the run has not started.
  void on_offer(const Message& message, const Offer& offer, Time now);
  // The largest block that we can take. While that is unknown we echo no offer, so no run starts.
  void set_max_block(std::optional<std::size_t> block, Time now);
  void poll(Time now, Outbox& outbox);

  [[nodiscard]] Time next_poll() const { return next_join_; }
  [[nodiscard]] Time deadline() const { return deadline_; }
  [[nodiscard]] std::optional<Time> last_heard() const { return last_heard_; }
  // The shortest so far. An offer repeats the time at which our latest join was sent.
  Duration measure_round_trip(const Message& offer, Time now);
  // Why the run has not started, as far as the root has told us.
  [[nodiscard]] WorkerError diagnosis() const;

 private:
  const WorkerSetup& setup_;
  std::minstd_rand jitter_;
  Time began_;
  Time deadline_;
  Time next_join_;
  Time next_prompt_echo_;
  Duration round_trip_ = Duration::max();
  std::optional<Time> last_heard_;
  Epoch offered_;
  std::optional<std::size_t> max_block_;
  RankSet never_seen_ = RankSet::first(max_workers);
  RankSet missing_now_;
  Offer latest_;
  std::optional<RankConflict> conflict_;
};

}  // namespace triode

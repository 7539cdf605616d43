// A real worker core, and a caller that trains with it, in virtual time.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "tests/support/packets.hpp"
#include "tests/support/sharing_caller.hpp"
#include "triode/aggregation/worker/core.hpp"
#include "triode/emu_core/time/clock.hpp"

namespace triode::test {

using namespace std::chrono_literals;

struct HostPlan {
  JobId job{1};
  Rank rank;
  std::size_t steps = 1;
  std::vector<std::size_t> tensor_lengths{100};  // a step makes one call for each, all at once
  Duration compute = 1ms;
  std::map<std::size_t, Duration> pauses;  // by step
  bool catches_up = true;
  bool skips_ahead = false;
  bool starts_from_rank_0 = false;  // under `share`, where `compute` and `pauses` are by ticket
  bool merges_datagrams = false;
  std::size_t mtu = 1500;
  ByteSize receive_buffer = mebibytes(1);
  ByteSize early_results = mebibytes(64);
  Duration deadline = 20s;
};

// What a rank contributes. It depends on the epoch, so that a sum which mixes runs is wrong.
std::int32_t gradient(Epoch epoch, Rank rank, std::uint32_t generation, std::size_t index);

struct FinishedCall {
  Reduction reduction;
  std::vector<float> values;
  Time time;
};

class VirtualHost final : private Outbox {
 public:
  using Transmit = std::function<void(Ipv4Address to, const Octets& udp_payload)>;

  VirtualHost(Clock& clock, HostPlan plan, std::uint64_t nonce, Transmit transmit);

  void receive(const Octets& udp_payload);
  // As under SIGSTOP with a full socket: it does nothing, and what arrives is lost.
  void freeze_for(Duration duration);
  void crash() { crashed_ = true; }

  [[nodiscard]] const HostPlan& plan() const { return plan_; }
  [[nodiscard]] Epoch epoch() const { return epoch_; }
  [[nodiscard]] bool has_joined() const { return core_.terms() != nullptr; }
  [[nodiscard]] bool has_crashed() const { return crashed_; }
  [[nodiscard]] bool is_done() const {
    return sharing ? sharing->is_done() : next_call_ >= total_calls() && in_flight_.empty();
  }
  [[nodiscard]] bool has_ended() const { return crashed_ || is_done() || failure(); }
  [[nodiscard]] const std::optional<WorkerError>& failure() const { return core_.failure(); }

  std::unique_ptr<SharingCaller> sharing;  // once it has joined a job that shares work
  std::vector<FinishedCall> finished;
  std::vector<std::size_t> steps_sat_out;
  std::size_t skips = 0;
  // The longest that joining, or a call, kept the caller waiting while the host was awake.
  Duration longest_wait{};
  ByteSize max_early_bytes;
  std::vector<std::pair<Time, Message>> sent;
  // Blocks that it sent beyond its window, or although it had their results.
  std::size_t window_breaches = 0;

 private:
  enum class Doing : std::uint8_t { joining, deciding, computing, reducing, nothing };

  MutableBytes add(Ipv4Address to, const Message& message) override;
  void check_window(const Message& contribution);
  void flush();
  void pump();
  bool advance();
  void begin_step();
  void submit_step(CallMode mode);
  void start(Doing activity);
  [[nodiscard]] std::size_t total_calls() const {
    return plan_.steps * plan_.tensor_lengths.size();
  }

  Clock& clock_;
  HostPlan plan_;
  Transmit transmit_;
  WorkerCore core_;
  Alarm alarm_;
  Doing doing_ = Doing::joining;
  Time doing_since_;
  Time compute_ends_;
  Time frozen_until_;
  bool crashed_ = false;
  Epoch epoch_;
  std::size_t next_call_ = 0;
  std::deque<std::vector<float>> in_flight_;
  std::vector<std::pair<Ipv4Address, Octets>> outgoing_;
  std::set<std::uint64_t> results_seen_;
  std::uint64_t lowest_unseen_ = 0;
};

}  // namespace triode::test

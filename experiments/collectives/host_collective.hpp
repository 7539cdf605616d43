// The all-reduces that hosts do among themselves, with no help from a switch: the baselines.
//
// Both cut a tensor into one shard for each worker, and both have each worker send 2(N - 1)/N of
// the tensor. Each packet is passed on as soon as it can be, and several calls can be under way.
#pragma once

#include "triode/experiments/collectives/reliable_streams.hpp"
#include "triode/experiments/workload/training_loop.hpp"

namespace triode {

enum class Collective : std::uint8_t {
  in_switch,
  // Each shard goes round once to be summed, and once more to be copied.
  ring,
  // Each worker sums its own shard from all the others, and sends them the result.
  parameter_server,
};

class HostCollective : Pinned {
 public:
  struct Setup {
    Collective kind;
    ReliableStreams::Setup streams;
    std::vector<Rank> ring;  // every rank, in the order in which they pass pieces on
    std::size_t block = 0;   // values in a packet
    Duration deadline{};     // for each call
  };

  HostCollective(Host& host, Setup setup);

  [[nodiscard]] static bool is_ready() { return true; }
  void receive(const ReceivedDatagram& datagram, Time now) { streams_.receive(datagram, now); }
  void poll(Time now);
  [[nodiscard]] Time next_poll() const;

  void start(const TrainingLoop::StartAllReduce& call, Time now);
  std::optional<Reduction> take_finished();
  // No step goes on without a rank, so none is ever sat out.
  void ask_whether_to_sit_out(std::size_t /*calls*/, Time /*now*/) { sits_out_ = false; }
  std::optional<bool> take_whether_to_sit_out() { return std::exchange(sits_out_, std::nullopt); }

  [[nodiscard]] bool has_failed() const { return failure_.has_value(); }
  [[nodiscard]] std::string failure() const { return failure_.value_or(""); }
  // Whether the others have all that they need of this rank, or have left.
  [[nodiscard]] bool may_leave() const;

 private:
  struct Call {
    TrainingLoop::StartAllReduce tensor;
    Time started;
    std::size_t values_missing = 0;
    struct Sum {
      std::size_t contributors = 1;
      std::uint32_t witness = 0;
    };
    std::map<std::uint64_t, Sum> sums;  // of a parameter server's open blocks, by offset
  };

  [[nodiscard]] std::size_t workers() const { return setup_.ring.size(); }
  void send_shard(const Call& call, std::size_t shard, Rank to);
  void on_piece(TensorChunk piece);
  void pass_round_ring(Call& call, TensorChunk piece);
  void serve_shard(Call& call, TensorChunk piece);
  void take_result(Call& call, const TensorChunk& piece);

  Setup setup_;
  Rank rank_;
  std::size_t position_;  // in the ring
  std::uint32_t witness_of_all_ = 0;
  ReliableStreams streams_;
  std::deque<Call> calls_;
  std::uint32_t first_call_ = 0;  // the number of the oldest of those
  std::map<std::uint32_t, std::vector<TensorChunk>>
      early_;  // for calls that this rank has yet to start
  std::optional<bool> sits_out_;
  std::optional<std::string> failure_;
};

}  // namespace triode

// Reliable delivery of packets from one worker to each of its peers, over UDP. It is what the ring
// and the parameter server have in place of TCP or RDMA.
//
// Packets go in short bursts, to one peer after another. The last of a burst asks for an
// acknowledgment, which says exactly which packets have come. Paths do not reorder, so a packet
// that is missing from the answer to a later one was lost. One window covers all peers, and halves
// on loss. Packets are handed over in the order in which they come, and each only once.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "triode/aggregation/wire/rank_set.hpp"
#include "triode/host/app.hpp"

namespace triode {

// Some of a tensor's values on their way, or only their number.
struct TensorChunk {
  std::uint32_t call = 0;
  std::uint64_t offset = 0;
  std::uint16_t count = 0;
  std::uint16_t stage = 0;  // the collective's own
  // The sum of its contributors' witness_of(), which shows who is in it even with no values.
  std::uint32_t witness = 0;
  std::vector<std::uint8_t> values;
};

class ReliableStreams : Pinned {
 public:
  static constexpr std::size_t header_size = 28;
  static constexpr std::size_t burst = 8;

  struct Setup {
    Rank rank;
    std::vector<UdpAddress> peers;  // by rank
    bool has_values = true;
    std::size_t max_window = 0;  // in packets
    BitRate link_rate;
    // It keeps no more than this waiting for its own link, so that acknowledgments need not queue.
    Duration max_backlog{};
    Duration round_trip{};  // a first guess
  };
  using FrameReceiver = std::function<void(TensorChunk piece)>;

  ReliableStreams(Host& host, Setup setup, FrameReceiver receiver);

  void send(Rank to, TensorChunk piece);
  void receive(const ReceivedDatagram& datagram, Time now);
  void poll(Time now);
  [[nodiscard]] Time next_poll() const;

  [[nodiscard]] bool is_idle() const { return in_flight_ == 0 && waiting_.empty(); }
  // Of the probes since a peer last answered.
  [[nodiscard]] std::size_t unanswered_probes() const { return unanswered_probes_; }

 private:
  struct Sent {
    TensorChunk piece;
    std::uint32_t transmission = 0;  // counts all that this worker has sent
    Time time;
  };

  struct Peer {
    [[nodiscard]] bool can_send() const { return !lost.empty() || !unsent.empty(); }

    std::deque<TensorChunk> unsent;
    std::map<std::uint32_t, Sent> unacknowledged;  // by sequence number
    std::set<std::uint32_t> lost;
    std::uint32_t next_sequence = 0;
    bool is_waiting = false;
    // Of what it sends us.
    std::uint32_t expected = 0;
    std::set<std::uint32_t> ahead;
  };

  void wake(std::size_t peer);
  void send_burst(std::size_t peer, Time now);
  void transmit(std::size_t peer, std::uint32_t sequence, Sent& sent, bool asks, Time now);
  void receive_piece(std::size_t peer, Bytes header, const ReceivedDatagram& datagram, Time now);
  void acknowledge(std::size_t peer, std::uint32_t transmission, Time now);
  void receive_acknowledgment(std::size_t peer, Bytes header, Bytes bitmap, Time now);
  void probe(Time now);
  void occupy_link(std::size_t payload, Time now);
  [[nodiscard]] bool has_room() const { return in_flight_ < static_cast<std::size_t>(window_); }
  [[nodiscard]] Duration probe_delay() const;

  Host& host_;
  Setup setup_;
  FrameReceiver receiver_;
  std::vector<Peer> peers_;
  std::deque<std::size_t> waiting_;  // the peers that have something to send, in turn
  std::size_t in_flight_ = 0;
  double window_;
  std::uint32_t transmissions_ = 0;
  std::uint32_t recovery_end_ =
      0;  // losses of earlier transmissions have halved the window already
  std::chrono::duration<double, std::nano> link_backlog_{};
  Time backlog_time_;
  Duration round_trip_;
  Time last_progress_;
  std::size_t unanswered_probes_ = 0;
};

}  // namespace triode

// The chip's dispatcher. It gives each arriving packet a thread, and hands the thread's outcome to
// the reorder engine.
//
// Once a program has asked for bursts, a batch's packets wait until its end, so that a thread can
// go on from one to the next. A switch that takes bursts parks no thread, so its packets need no
// reordering.
#pragma once

#include <set>

#include "triode/emu_core/fabric/bounded_queue.hpp"
#include "triode/packet_threads/engine/current_work.hpp"
#include "triode/packet_threads/engine/ppe_threads.hpp"
#include "triode/packet_threads/engine/reorder.hpp"

namespace triode {

struct DispatchLimits {
  std::size_t waiting_packets = 16'384;  // waiting for a thread; more are dropped
  std::size_t held_packets = 16'384;     // in the reorder engine; at this, no thread starts
};

class Dispatch final : public Ingress, public WorkSource {
 public:
  Dispatch(PpeThreads& pool, DispatchLimits limits);

  // The program must outlive the pool's threads.
  void set_program(Program& program) {
    program_ = &program;
    asks_for_segment_size_ = true;
    program_wants_bursts_ = false;
  }
  // For a program that does not override segment_size(). It spares parsing every frame.
  void never_ask_for_segment_size() { asks_for_segment_size_ = false; }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }

  [[nodiscard]] std::uint64_t frames_in(Port port) const {
    return port.value() < frames_in_.size() ? frames_in_[port.value()] : 0;
  }

  // For a frame in which offload merged datagrams: their size, or zero if the program cannot tell
  // it, and the datagrams themselves. Both call the program, and so may throw.
  [[nodiscard]] std::size_t datagram_size_in(const Frame& frame) const;
  [[nodiscard]] std::optional<Segments> datagrams_in(const Frame& frame) const;

  // The port of the packet that the program is handling, or port 0. Any OS thread may call this.
  [[nodiscard]] Port current_port() const { return current_port_.get(); }

  void receive(Port port, Frame frame) override;
  void receive_merged(Port port, Segments datagrams) override;
  void refuse(Port port, DropReason reason) override;
  void end_batch() override;

  [[nodiscard]] bool has_work() const override {
    return !is_running_.get() && (merged_ || !waiting_.empty()) &&
           reorder_.held() < limits_.held_packets;
  }
  void run_next(ThreadContext& context) override;

  // For PacketThread::for_burst().

  void ask_for_bursts() { program_wants_bursts_ = takes_bursts_; }
  // Whether the packet that is next in line came by that port at that time.
  [[nodiscard]] bool has_successor(Port port, Time arrival) const {
    if (merged_) return merged_->port == port && merged_->time == arrival;
    return takes_bursts_ && !waiting_.empty() && waiting_[0].port == port &&
           waiting_[0].time == arrival;
  }
  [[nodiscard]] bool successor_has(const Likeness& likeness) const {
    return likeness.is_possible() &&
           (merged_ ? merged_->datagrams.next_is_like_last() : likeness.matches(waiting_[0].frame));
  }
  // Carries out the outcome, and puts the next packet in its place.
  void move_on(Verdict verdict, PacketOutcome& outcome, bool is_edited);

 private:
  struct Arrival {
    Port port;
    Frame frame;
    Time time;
  };

  // Datagrams that are cut only as threads take them. They come before all that is in the queue.
  struct MergedArrival {
    Port port;
    Segments datagrams;
    Time time;
  };

  [[nodiscard]] std::optional<Segments> cut(const Frame& frame, std::size_t datagram_size) const;
  [[nodiscard]] bool may_be_merged(const Frame& frame) const;
  // Returns whether it has dealt with the frame.
  bool receive_if_merged(Port port, const Frame& frame);
  [[nodiscard]] bool can_start_at_once() const {
    return takes_bursts_ && program_ != nullptr && !is_running_.get() && !merged_ &&
           waiting_.empty();
  }
  void count_in(Port port, std::size_t frames = 1);
  Time batch_time();
  void enqueue(Port port, Frame&& frame);
  void start_threads();
  Frame take_next();
  void run(ThreadContext& context, Port port, Frame&& packet, Time arrival);
  Verdict run_program(ThreadContext& context, Port port, PacketOutcome& outcome);
  DropReason warn_of(const ThreadFault& fault);

  PpeThreads& pool_;
  DispatchLimits limits_;
  bool takes_bursts_;
  // With no reordering, a frame that a device sends straight back must wait for the current packet.
  CurrentWork<bool> is_running_;
  bool program_wants_bursts_ = false;
  Program* program_ = nullptr;
  bool asks_for_segment_size_ = false;
  CurrentWork<Port> current_port_;
  std::optional<Time> batch_began_;  // the clock is read once a batch
  Ledger ledger_;
  std::vector<std::uint64_t> frames_in_;  // by port
  std::optional<MergedArrival> merged_;
  BoundedQueue<Arrival> waiting_;
  ReorderEngine reorder_;
  std::vector<OutgoingFrame> spare_emitted_;
  std::set<std::string_view> warned_of_;
};

}  // namespace triode

// The chip's dispatcher. It gives each arriving packet a thread, and hands the thread's outcome to
// the reorder engine.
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
  void set_program(Program& program) { program_ = &program; }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }

  [[nodiscard]] std::uint64_t frames_in(Port port) const {
    return port.value() < frames_in_.size() ? frames_in_[port.value()] : 0;
  }

  // For a frame in which offload merged datagrams: their size, or zero if the program cannot tell
  // it, and the datagrams themselves. Both call the program, and so may throw.
  [[nodiscard]] std::size_t datagram_size_in(const Frame& frame) const;
  [[nodiscard]] std::vector<Frame> datagrams_in(const Frame& frame) const;

  // The port of the packet that the program is handling, or port 0. Any OS thread may call this.
  [[nodiscard]] Port current_port() const { return current_port_.get(); }

  void receive(Port port, Frame frame) override;
  void refuse(Port port, DropReason reason) override;
  void end_batch() override;

  [[nodiscard]] bool has_work() const override {
    return !waiting_.empty() && reorder_.held() < limits_.held_packets;
  }
  void run_next(ThreadContext& context) override;

 private:
  struct Arrival {
    Port port;
    Frame frame;
    Flow flow;
    Time time;
  };

  void count_in(Port port);

  void enqueue(Port port, Frame frame);
  DropReason warn_of(const ThreadFault& fault);

  PpeThreads& pool_;
  DispatchLimits limits_;
  Program* program_ = nullptr;
  CurrentWork<Port> current_port_;
  std::optional<Time> batch_began_;  // the clock is read once a batch
  Ledger ledger_;
  std::vector<std::uint64_t> frames_in_;  // by port
  BoundedQueue<Arrival> waiting_;
  ReorderEngine reorder_;
  std::vector<OutgoingFrame> spare_emitted_;
  std::set<std::string_view> warned_of_;
};

}  // namespace triode

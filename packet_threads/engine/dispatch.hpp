#pragma once

#include <set>

#include "triode/emu_core/fabric/bounded_queue.hpp"
#include "triode/packet_threads/engine/in_hand.hpp"
#include "triode/packet_threads/engine/reorder.hpp"
#include "triode/packet_threads/engine/thread_pool.hpp"
#include "triode/packet_threads/program.hpp"

namespace triode {

struct DispatchLimits {
  std::size_t waiting_packets = 16'384;  // for a thread; more are dropped
  std::size_t held_packets = 16'384;     // for their turn to leave; beyond this, no thread starts
};

// Gives each packet that arrives a thread, and hands what the thread did to the reorder engine.
class Dispatch final : public Ingress, public WorkSource {
 public:
  Dispatch(ThreadPool& pool, DispatchLimits limits);

  // The program must outlive the pool's threads.
  void set_program(Program& program) { program_ = &program; }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }

  [[nodiscard]] std::uint64_t frames_in(Port port) const {
    return port.value() < frames_in_.size() ? frames_in_[port.value()] : 0;
  }

  // The size of the datagrams that offload merged into the frame, or zero if the program cannot
  // tell it; and those datagrams. Both may throw.
  [[nodiscard]] std::size_t datagram_size_in(const Frame& frame) const;
  [[nodiscard]] std::vector<Frame> datagrams_in(const Frame& frame) const;

  // The port of the packet that the program is at work on, or port 0. Any OS thread may ask.
  [[nodiscard]] Port port_in_hand() const { return port_in_hand_.get(); }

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
  DropReason warn_of(const Fault& fault);

  ThreadPool& pool_;
  DispatchLimits limits_;
  Program* program_ = nullptr;
  InHand<Port> port_in_hand_;
  std::optional<Time> batch_began_;  // the clock is read once a batch
  Ledger ledger_;
  std::vector<std::uint64_t> frames_in_;  // by port
  BoundedQueue<Arrival> waiting_;
  ReorderEngine reorder_;
  std::vector<Emission> spare_list_;
  std::set<std::string_view> warned_of_;
};

}  // namespace triode

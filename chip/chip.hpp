// The switch: ports, dispatch, threads, timers and reorder, running one Program.
#pragma once

#include <concepts>
#include <memory>

#include "triode/packet_threads/dispatch.hpp"
#include "triode/timer_threads/timer_threads.hpp"

namespace triode {

struct ChipSettings {
  std::size_t threads = 1600;  // Trio 6: 80 processing engines of 20 threads
  DispatchLimits dispatch;
  XtxnTiming* timing = nullptr;  // none means `fast`
};

// The clock, the pool of frames and the timing must outlive it.
class Chip : Pinned {
 public:
  Chip(Clock& clock, FramePool& frames, const ChipSettings& settings = {});
  ~Chip();

  // Attach the ports first: a program may size its tables by their MTUs.
  void attach(Port port, PortDevice& device) { egress_.attach(port, device); }

  // Builds the program, once, as `P{chip, arguments...}`.
  template <std::derived_from<Program> P, class... Arguments>
  P& load(Arguments&&... arguments) {
    auto program = std::make_unique<P>(*this, std::forward<Arguments>(arguments)...);
    P& loaded = *program;
    adopt(std::move(program));
    return loaded;
  }

  [[nodiscard]] Ingress& ingress() { return dispatch_; }

  // For programs.
  void every(Duration period, TimerThreads::Task task) { timers_.every(period, std::move(task)); }
  void sweep(Table& table, Stagger stagger, TimerThreads::SlotTask visit) {
    timers_.sweep(table, stagger, std::move(visit));
  }
  [[nodiscard]] std::optional<std::size_t> mtu(Port port) const { return egress_.mtu(port); }
  [[nodiscard]] std::optional<std::size_t> smallest_mtu() const { return egress_.smallest_mtu(); }

  // For reports.
  [[nodiscard]] const Ledger& ledger() const { return dispatch_.ledger(); }
  [[nodiscard]] std::uint64_t frames_in(Port port) const { return dispatch_.frames_in(port); }
  [[nodiscard]] const TimerCounters& timer_counters() const { return timers_.counters(); }
  [[nodiscard]] std::size_t threads_made() const { return pool_.threads_made(); }

 private:
  void adopt(std::unique_ptr<Program> program);

  std::unique_ptr<Program> program_;  // first, as its tables must outlast the timers
  Egress egress_;
  ThreadPool pool_;
  TimerThreads timers_;  // before dispatch, so that a flood of packets cannot starve timers
  Dispatch dispatch_;
};

}  // namespace triode

// The pool of emulated hardware threads that packets and timers share.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "triode/packet_threads/engine/thread_context.hpp"

namespace triode {

// Something that needs threads: waiting packets, or timers that are due.
class WorkSource : public Interface {
 public:
  [[nodiscard]] virtual bool has_work() const = 0;
  // Runs the next piece of work to completion, on the given thread.
  virtual void run_next(ThreadContext& context) = 0;
};

// A bounded pool of threads, each made when it is first needed. Under `fast` timing none can park,
// so they work on the caller's stack: changing stacks would cost more than a small packet does.
class PpeThreads : Pinned {
 public:
  PpeThreads(const ThreadEnvironment& environment, std::size_t limit)
      : environment_{environment}, limit_{limit} {}

  // Timers get threads ahead of packets.
  void serve_timers(WorkSource& timers) { timers_ = &timers; }
  void serve_packets(WorkSource& packets) { packets_ = &packets; }

  // Gives threads to waiting work, and returns when all have finished or parked.
  void run();
  // Runs `work` on an idle thread, which must not park. Returns false if none is idle.
  template <std::invocable<ThreadContext&> Work>
  bool lend(const Work& work) {
    if (idle_.empty()) return false;
    ThreadContext& context = *idle_.back();
    idle_.pop_back();
    work(context);
    idle_.push_back(&context);
    return true;
  }
  // run(), and then a flush of egress. For callers other than ports, which flush at the end of a
  // batch.
  void run_and_flush();
  // Abandons the threads that are parked. Call it before destroying what they work on.
  void stop();
  // Keeps `garbage` alive until every thread that is now running has ended.
  void retire(const std::shared_ptr<void>& garbage);

  using FaultListener = std::function<void(const std::string& cause)>;
  void on_fault(FaultListener listener) { on_fault_ = std::move(listener); }
  void report_fault(const std::string& cause) const {
    if (on_fault_) on_fault_(cause);
  }
  // Whether a fiber is running now, and is not parked. Another OS thread may ask.
  [[nodiscard]] bool has_running_fiber() const {
    return std::ranges::any_of(threads_, &ThreadContext::is_fiber_running);
  }

  [[nodiscard]] const ThreadEnvironment& environment() const { return environment_; }
  [[nodiscard]] std::size_t threads_made() const { return threads_.size(); }
  // Whether a thread is parked, or an asynchronous XTXN is on its way.
  [[nodiscard]] bool is_busy() const;

 private:
  [[nodiscard]] WorkSource* source_with_work() const;
  void add_thread();
  void run_pending_work(ThreadContext& context);
  [[noreturn]] void serve(ThreadContext& context);

  ThreadEnvironment environment_;
  std::size_t limit_;
  FaultListener on_fault_;
  WorkSource* timers_ = nullptr;
  WorkSource* packets_ = nullptr;
  std::vector<ThreadContext*> idle_;  // LIFO, as the last thread's stack is still in the cache
  std::vector<std::unique_ptr<ThreadContext>> threads_;
};

}  // namespace triode

#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "triode/emu_core/fabric/egress.hpp"
#include "triode/emu_core/time/clock.hpp"
#include "triode/packet_threads/fiber.hpp"
#include "triode/packet_threads/xtxn.hpp"

namespace triode {

class ThreadPool;

// What a switch's threads share. All of it outlives them.
struct Surroundings {
  Clock& clock;
  FramePool& frames;
  Egress& egress;
  XtxnTiming* timing = nullptr;
};

// One of the chip's hardware threads. It runs one piece of work after another.
class ThreadContext : Pinned {
 public:
  explicit ThreadContext(ThreadPool& pool);

  [[nodiscard]] const Surroundings& surroundings() const { return surroundings_; }

  // Parks the calling thread until the XTXN's reply.
  void await(const Xtxn& xtxn) {
    if (surroundings_.timing != nullptr) park_for(surroundings_.timing->latency(xtxn));
  }

 private:
  friend class ThreadPool;

  void park_for(Duration latency);

  Surroundings surroundings_;
  Alarm wake_;
  Fiber fiber_;
};

// Something that needs threads: waiting packets, or timers that are due.
class WorkSource : public Interface {
 public:
  [[nodiscard]] virtual bool has_work() const = 0;
  // Runs the next piece of work to completion, on the given thread.
  virtual void run_next(ThreadContext& context) = 0;
};

// A bounded pool of threads, each made when it is first needed.
class ThreadPool : Pinned {
 public:
  ThreadPool(Surroundings surroundings, std::size_t limit)
      : surroundings_{surroundings}, limit_{limit} {}

  // Sources that were added earlier get threads first.
  void add_source(WorkSource& source) { sources_.push_back(&source); }

  // Gives threads to waiting work, and returns when all have finished or parked.
  void run();
  // The same for a caller that is no port, and so ends no batch: what was sent also leaves.
  void run_and_flush();
  // Abandons the threads that are parked. Call it before destroying what they work on.
  void stop();

  [[nodiscard]] const Surroundings& surroundings() const { return surroundings_; }
  [[nodiscard]] std::size_t threads_made() const { return threads_.size(); }

 private:
  friend class ThreadContext;

  [[nodiscard]] WorkSource* source_with_work() const;
  [[noreturn]] void serve(ThreadContext& context);

  Surroundings surroundings_;
  std::size_t limit_;
  std::vector<WorkSource*> sources_;
  std::vector<ThreadContext*> idle_;  // last in, first out: that stack is still in the cache
  std::vector<std::unique_ptr<ThreadContext>> threads_;
};

}  // namespace triode

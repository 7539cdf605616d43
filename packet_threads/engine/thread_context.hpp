// One of the chip's hardware threads. It runs one packet or timer task after another, and parks for
// each XTXN as the timing model says.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "triode/packet_threads/engine/current_work.hpp"
#include "triode/packet_threads/engine/fiber.hpp"
#include "triode/packet_threads/engine/thread_environment.hpp"

namespace triode {

// Why a program's thread was cut short.
struct ThreadFault {
  // Call this only inside a catch block.
  static ThreadFault of_current_exception();

  DropReason reason;
  std::string cause;
};

class ThreadContext : Pinned {
 public:
  // `body` runs on the thread's fiber, and `after_waking` each time that the clock has resumed it.
  // There is a fiber only if XTXNs are timed.
  ThreadContext(const ThreadEnvironment& environment, ThreadId id,
                std::function<void(ThreadContext&)> body, std::function<void()> after_waking);
  // For the control plane, which has no fiber: `environment` must be neither timed nor traced.
  explicit ThreadContext(const ThreadEnvironment& environment);

  [[nodiscard]] const ThreadEnvironment& environment() const { return environment_; }
  [[nodiscard]] bool is_instrumented() const { return is_instrumented_; }

  // For the pool.

  void resume() {
    const auto running = is_fiber_running_.hold(true);
    fiber_->resume();
  }
  [[nodiscard]] bool is_fiber_running() const { return is_fiber_running_.get(); }
  void suspend() { fiber_->suspend(); }
  [[nodiscard]] bool has_posted_xtxns() const { return !posted_.empty(); }
  // Keeps `garbage` alive until the current work, if there is any, has ended.
  void keep(const std::shared_ptr<void>& garbage) {
    if (is_working_) kept_.push_back(garbage);
  }

  // For sources of work.

  void begin_work(std::string_view category, std::string_view name,
                  std::initializer_list<TraceNote> notes = {}) {
    is_working_ = true;
    if (is_instrumented_) record_work_start(category, name, notes);
  }
  void end_work(std::string_view outcome) {
    if (is_instrumented_) record_work_end(outcome);
    is_working_ = false;
    kept_.clear();
  }

  // Runs a program's code, and returns its fault, if any. Exceeding a limit is a fault even if the
  // program caught the exception.
  template <std::invocable Code>
  std::optional<ThreadFault> attempt(const Code& code) {
    try {
      code();
    } catch (const Fiber::Unwind&) {
      throw;
    } catch (...) {
      if (!fault_) fault_ = ThreadFault::of_current_exception();
    }
    return fault_ ? std::exchange(fault_, std::nullopt) : std::nullopt;
  }

  // For Thread.

  // Whether the current work has exceeded a limit.
  [[nodiscard]] bool has_failed() const { return fault_.has_value(); }
  // Parks the thread until the XTXN is to take effect.
  void await(const Xtxn& xtxn);
  // An asynchronous XTXN: the thread goes on, and `effect` is called when it takes effect.
  void post(const Xtxn& xtxn, std::function<void()> effect);
  void compute(Cycles cycles);
  [[noreturn]] void fail(DropReason reason, const std::string& cause);
  // Does nothing if there is no tracer.
  void trace(const TraceEvent& event, std::initializer_list<TraceNote> notes = {}) const;

  [[nodiscard]] std::span<std::uint8_t, Frame::max_headers> room_for_head() { return head_; }
  [[nodiscard]] MutableBytes local_memory();
  [[nodiscard]] bool is_local(Bytes bytes) const;

 private:
  struct PostedXtxn {
    const Store* table;  // null once its sender has ended, so that no later work waits for it
    std::function<void()> effect;
  };

  void record_work_start(std::string_view category, std::string_view name,
                         std::initializer_list<TraceNote> notes);
  void record_work_end(std::string_view outcome);
  void trace_xtxn(TraceEvent::Phase phase, const Xtxn& xtxn) const;
  Time send(const Xtxn& xtxn, bool thread_waits);
  void park_until(Time time);
  void apply_due_xtxns();

  ThreadEnvironment environment_;
  ThreadId id_;
  bool is_instrumented_ = false;
  bool is_working_ = false;
  CurrentWork<bool> is_fiber_running_;
  std::optional<ThreadFault> fault_;
  std::array<std::uint8_t, Frame::max_headers> head_{};
  std::vector<std::uint8_t> local_memory_;
  std::vector<std::shared_ptr<void>> kept_;
  std::multimap<Time, PostedXtxn> posted_;
  Alarm posted_alarm_{environment_.clock, [this] { apply_due_xtxns(); }};
  Alarm wake_;
  std::unique_ptr<Fiber> fiber_;  // last: unwinding its stack may use all the rest
};

}  // namespace triode

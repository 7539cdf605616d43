#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "triode/packet_threads/engine/fiber.hpp"
#include "triode/packet_threads/engine/surroundings.hpp"

namespace triode {

// Why a program's thread was cut short.
struct Fault {
  // For a handler of any exception.
  static Fault of_current_exception();

  DropReason reason;
  std::string cause;
};

// One of the chip's hardware threads. It runs one piece of work after another, and parks for each
// XTXN as the timing says.
class ThreadContext : Pinned {
 public:
  // `body` runs on the thread's fiber, and `after_waking` each time that the clock has resumed it.
  // There is a fiber only if XTXNs are timed.
  ThreadContext(const Surroundings& surroundings, ThreadId id,
                std::function<void(ThreadContext&)> body, std::function<void()> after_waking);
  // For the control plane, which has no fiber: `surroundings` must be neither timed nor traced.
  explicit ThreadContext(const Surroundings& surroundings);

  [[nodiscard]] const Surroundings& surroundings() const { return surroundings_; }
  [[nodiscard]] bool is_watched() const { return is_watched_; }

  // For the pool.

  void resume() { fiber_->resume(); }
  void suspend() { fiber_->suspend(); }
  [[nodiscard]] bool has_posted_xtxns() const { return !posted_.empty(); }
  // Keeps `garbage` until the work in hand, if there is any, has ended.
  void keep(const std::shared_ptr<void>& garbage) {
    if (is_working_) kept_.push_back(garbage);
  }

  // For sources of work.

  void begin_work(std::string_view category, std::string_view name,
                  std::initializer_list<TraceNote> notes = {}) {
    is_working_ = true;
    if (is_watched_) watch_beginning(category, name, notes);
  }
  void end_work(std::string_view outcome) {
    if (is_watched_) watch_end(outcome);
    is_working_ = false;
    kept_.clear();
  }

  // Runs a program's code, and says why it failed. A thread that caught its own overrun still has.
  template <std::invocable Code>
  std::optional<Fault> attempt(const Code& code) {
    try {
      code();
    } catch (const Fiber::Unwind&) {
      throw;
    } catch (...) {
      if (!fault_) fault_ = Fault::of_current_exception();
    }
    return fault_ ? std::exchange(fault_, std::nullopt) : std::nullopt;
  }

  // For Thread.

  // Returns when the XTXN is to take effect.
  void await(const Xtxn& xtxn);
  // Calls `effect` at that moment instead.
  void post(const Xtxn& xtxn, std::function<void()> effect);
  void compute(Cycles cycles);
  [[noreturn]] void fail(DropReason reason, const std::string& cause);
  // There must be a tracer.
  void trace(const TraceEvent& event, std::initializer_list<TraceNote> notes = {}) const;

  [[nodiscard]] std::span<std::uint8_t, Frame::max_headers> room_for_head() { return head_; }
  [[nodiscard]] MutableBytes local_memory();
  [[nodiscard]] bool is_local(Bytes bytes) const;

 private:
  struct Posted {
    const Store* table;  // null once its sender has ended, so that no later work waits for it
    std::function<void()> effect;
  };

  void watch_beginning(std::string_view category, std::string_view name,
                       std::initializer_list<TraceNote> notes);
  void watch_end(std::string_view outcome);
  void trace_xtxn(TraceEvent::Phase phase, const Xtxn& xtxn) const;
  Time send(const Xtxn& xtxn, bool thread_waits);
  void park_until(Time time);
  void land_posted();

  Surroundings surroundings_;
  ThreadId id_;
  bool is_watched_ = false;
  bool is_working_ = false;
  std::optional<Fault> fault_;
  std::array<std::uint8_t, Frame::max_headers> head_{};
  std::vector<std::uint8_t> local_memory_;
  std::vector<std::shared_ptr<void>> kept_;
  std::multimap<Time, Posted> posted_;
  Alarm landing_{surroundings_.clock, [this] { land_posted(); }};
  Alarm wake_;
  std::unique_ptr<Fiber> fiber_;  // last: unwinding its stack may use all the rest
};

}  // namespace triode

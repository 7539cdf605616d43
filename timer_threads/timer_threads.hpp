// Threads that start from timers, with no packet. They come from the packet threads' pool.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "triode/packet_threads/engine/current_work.hpp"
#include "triode/packet_threads/engine/ppe_threads.hpp"
#include "triode/timer_threads/tasks.hpp"

namespace triode {

// A tick came so late that others were skipped.
struct TimerStall {
  Time due;
  Time resumed;
};

struct TimerCounters {
  std::uint64_t ticks = 0;
  // Ticks that came while the thread was still busy, or that the clock jumped over.
  std::uint64_t skipped_ticks = 0;
  // Ticks that an exception or a budget cut short.
  DropCounts failed_ticks;
};

class Ticker;

// The handle of one every() or sweep(). Once it is destroyed no more ticks start, though one that
// is running goes on to its end.
class Timer : Pinned {
 public:
  explicit Timer(std::shared_ptr<Store> swept = nullptr) : swept_{std::move(swept)} {}
  ~Timer();

 private:
  friend class TimerThreads;

  void wake() const;

  std::shared_ptr<Store> swept_;
  std::vector<std::shared_ptr<Ticker>> tickers_;
};

// Creates timers, and runs their ticks on the pool. It must outlive its timers. Bad arguments are a
// std::invalid_argument.
class TimerThreads final : public WorkSource {
 public:
  static constexpr Duration min_period = std::chrono::microseconds{1};
  static constexpr Duration max_period = std::chrono::hours{24 * 365};
  static constexpr std::size_t max_threads = 16'384;  // in one sweep

  explicit TimerThreads(PpeThreads& pool);

  // Every sweep's ticks count from here, so that a replay can repeat a live run's.
  [[nodiscard]] Time origin() const { return origin_; }
  void on_stall(std::function<void(TimerStall)> listener) { on_stall_ = std::move(listener); }

  // Runs `task` once a period, starting a period from now.
  std::unique_ptr<Timer> every(Duration period, Task task);

  // Visits each slot of the table once a period: of N threads, thread k takes slots k, k + N, and
  // so on. They sleep while the table is empty, and wake in phase. A table has one sweep at most.
  std::unique_ptr<Timer> sweep(const std::shared_ptr<Store>& table, TimerSchedule schedule,
                               SlotTask visit);

  // For the end of a run: no timer ticks again.
  void stop() { is_stopped_ = true; }

  [[nodiscard]] const TimerCounters& counters() const { return counters_; }

  // The name of the timer whose task is running, or null. Any OS thread may ask.
  [[nodiscard]] const std::string* current_timer() const { return current_timer_.get(); }

  [[nodiscard]] bool has_work() const override { return !due_.empty(); }
  void run_next(ThreadContext& context) override;

 private:
  friend class Ticker;

  PpeThreads& pool_;
  Time origin_;
  std::function<void(TimerStall)> on_stall_;
  std::deque<std::shared_ptr<Ticker>> due_;  // bounded: a ticker is in it once at most
  TimerCounters counters_;
  CurrentWork<const std::string*> current_timer_;
  bool is_stopped_ = false;
};

}  // namespace triode

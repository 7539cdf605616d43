// Threads that start from timers, with no packet. They come from the packet threads' pool.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "triode/emu_core/memory/table.hpp"
#include "triode/packet_threads/thread.hpp"

namespace triode {

// Each of `threads` threads starts once a period, and they start period / threads apart.
struct Stagger {
  Duration period;
  std::size_t threads = 1;
};

struct TimerCounters {
  std::uint64_t ticks = 0;
  // Ticks that came while the thread was still busy, or that the clock jumped over.
  std::uint64_t skipped_ticks = 0;
  // Ticks that ended in an exception.
  std::uint64_t failed_ticks = 0;
};

class TimerThreads final : public WorkSource {
 public:
  using Task = std::function<void(Thread& thread)>;
  using SlotTask = std::function<void(Thread& thread, std::size_t slot)>;

  explicit TimerThreads(ThreadPool& pool);
  ~TimerThreads() override;

  // Runs `task` once a period, starting a period from now.
  void every(Duration period, Task task);

  // Visits each slot of the table once a period: of N threads, thread k takes slots k, k + N, and
  // so on. They sleep while the table is empty, and wake in phase. A table has one sweep at most,
  // and must last as long as this object.
  void sweep(Table& table, Stagger stagger, SlotTask visit);

  [[nodiscard]] const TimerCounters& counters() const { return counters_; }

  [[nodiscard]] bool has_work() const override { return !due_.empty(); }
  void run_next(ThreadContext& context) override;

 private:
  class Ticker;

  Ticker& add_ticker(Duration period, Duration first_delay, const Table* table, Task task);

  ThreadPool& pool_;
  std::vector<std::unique_ptr<Ticker>> tickers_;
  std::vector<Table*> swept_;
  std::deque<Ticker*> due_;  // bounded: a ticker is in it once at most
  TimerCounters counters_;
};

}  // namespace triode

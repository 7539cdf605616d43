#include "triode/timer_threads/timer_threads.hpp"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {

// The timer of one timer thread. Its ticks stay on one grid, however many it misses.
class TimerThreads::Ticker : Pinned {
 public:
  Ticker(TimerThreads& owner, Duration period, Duration first_delay, const Table* table, Task task)
      : owner_{owner},
        clock_{owner.pool_.surroundings().clock},
        period_{period},
        next_{clock_.now() + first_delay},
        table_{table},
        task_{std::move(task)},
        alarm_{clock_, [this] { tick(); }} {}

  void wake() {
    if (alarm_.is_set()) return;
    move_past(clock_.now());
    alarm_.set(next_);
  }

  void run(Thread& thread) {
    try {
      task_(thread);
    } catch (const std::bad_alloc&) {
      throw;  // ends the run, as it does from a packet thread
    } catch (const std::exception& error) {
      if (++owner_.counters_.failed_ticks == 1) {
        log_warning(fmt::format("a timer thread threw '{}', which ended its tick", error.what()));
      }
    }
    busy_ = false;
  }

 private:
  void tick() {
    if (table_ != nullptr && table_->in_use() == 0) return;

    // After a late tick the next must not follow on its heels, or a sweep would clear a REF flag
    // and find it clear before any packet could set it.
    owner_.counters_.skipped_ticks += move_past(clock_.now() + (period_ / 2)) - 1;
    alarm_.set(next_);

    if (std::exchange(busy_, true)) {
      ++owner_.counters_.skipped_ticks;
      return;
    }
    ++owner_.counters_.ticks;
    owner_.due_.push_back(this);
    owner_.pool_.run_and_flush();
  }

  // Returns how many periods it moved.
  std::uint64_t move_past(Time time) {
    if (next_ > time) return 0;
    const auto periods = ((time - next_) / period_) + 1;
    next_ += periods * period_;
    return static_cast<std::uint64_t>(periods);
  }

  TimerThreads& owner_;
  Clock& clock_;
  Duration period_;
  Time next_;
  const Table* table_;
  Task task_;
  Alarm alarm_;
  bool busy_ = false;
};

TimerThreads::TimerThreads(ThreadPool& pool) : pool_{pool} { pool.add_source(*this); }

TimerThreads::~TimerThreads() {
  for (Table* table : swept_) table->on_first_use({});
}

void TimerThreads::every(Duration period, Task task) {
  add_ticker(period, period, nullptr, std::move(task)).wake();
}

void TimerThreads::sweep(Table& table, Stagger stagger, SlotTask visit) {
  if (stagger.threads == 0) throw std::invalid_argument{"a sweep needs a thread"};
  if (std::ranges::find(swept_, &table) != swept_.end()) {
    throw std::invalid_argument{"a table has one sweep at most"};
  }
  const auto shared_visit = std::make_shared<const SlotTask>(std::move(visit));
  const auto threads = static_cast<Duration::rep>(stagger.threads);
  std::vector<Ticker*> team;
  for (Duration::rep k = 0; k < threads; ++k) {
    auto sweep_share = [&table, shared_visit, k, stride = stagger.threads](Thread& thread) {
      for (auto slot = static_cast<std::size_t>(k); slot < table.capacity(); slot += stride) {
        (*shared_visit)(thread, slot);
      }
    };
    const Duration phase = stagger.period - (stagger.period / threads * (threads - 1 - k));
    team.push_back(&add_ticker(stagger.period, phase, &table, std::move(sweep_share)));
  }

  const auto wake_team = [team] {
    for (Ticker* ticker : team) ticker->wake();
  };
  table.on_first_use(wake_team);
  swept_.push_back(&table);
  if (table.in_use() > 0) wake_team();
}

TimerThreads::Ticker& TimerThreads::add_ticker(Duration period, Duration first_delay,
                                               const Table* table, Task task) {
  if (period <= Duration::zero()) throw std::invalid_argument{"a timer's period must be positive"};
  return *tickers_.emplace_back(
      std::make_unique<Ticker>(*this, period, first_delay, table, std::move(task)));
}

void TimerThreads::run_next(ThreadContext& context) {
  Ticker& ticker = *due_.front();
  due_.pop_front();
  Thread thread{context};
  ticker.run(thread);
}

}  // namespace triode

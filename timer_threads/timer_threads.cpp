#include "triode/timer_threads/timer_threads.hpp"

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/time/quantities.hpp"

namespace triode {
namespace {

void check_period(Duration period) {
  if (period < TimerThreads::min_period || period > TimerThreads::max_period) {
    throw std::invalid_argument{
        fmt::format("a timer's period is from 1 us to a year, not {}", to_string(period))};
  }
}

}  // namespace

// The timer of one timer thread. Its ticks stay whole periods apart, however many it misses.
class Ticker : Pinned, public std::enable_shared_from_this<Ticker> {
 public:
  struct Spec {
    std::string name;
    Duration period;
    Time first_tick;
    std::shared_ptr<const Store> table;
    Task task;
  };

  Ticker(TimerThreads& owner, Spec spec)
      : owner_{owner},
        clock_{owner.pool_.environment().clock},
        spec_{std::move(spec)},
        next_{spec_.first_tick},
        alarm_{clock_, [this] { shared_from_this()->tick(); }} {}  // its task may cancel it

  [[nodiscard]] const Spec& spec() const { return spec_; }
  void finish() { busy_ = false; }

  void wake() {
    if (alarm_.is_set()) return;
    move_past(clock_.moment());
    alarm_.set(next_);
  }

  void cancel() {
    alarm_.cancel();
    if (busy_) std::erase(owner_.due_, shared_from_this());
  }

 private:
  void tick() {
    if (owner_.is_stopped_ || (spec_.table && spec_.table->in_use() == 0)) return;

    // After a late tick, the next is at least half a period away. Otherwise a sweep would clear a
    // REF flag and find it clear before any packet could set it.
    const TimerStall stall{.due = next_, .resumed = clock_.moment()};
    const std::uint64_t skipped = move_past(stall.resumed + (spec_.period / 2)) - 1;
    owner_.counters_.skipped_ticks += skipped;
    if (skipped > 0 && owner_.on_stall_) owner_.on_stall_(stall);
    alarm_.set(next_);

    if (std::exchange(busy_, true)) {
      ++owner_.counters_.skipped_ticks;
      return;
    }
    ++owner_.counters_.ticks;
    owner_.due_.push_back(shared_from_this());
    owner_.pool_.run_and_flush();
  }

  // Advances the next tick beyond `time`, and returns by how many periods.
  std::uint64_t move_past(Time time) {
    if (next_ > time) return 0;
    const auto periods = ((time - next_) / spec_.period) + 1;
    next_ += periods * spec_.period;
    return static_cast<std::uint64_t>(periods);
  }

  TimerThreads& owner_;
  Clock& clock_;
  Spec spec_;
  Time next_;
  Alarm alarm_;
  bool busy_ = false;
};

Timer::~Timer() {
  if (swept_) swept_->on_first_use({});
  for (const auto& ticker : tickers_) ticker->cancel();
}

void Timer::wake() const {
  for (const auto& ticker : tickers_) ticker->wake();
}

TimerThreads::TimerThreads(PpeThreads& pool)
    : pool_{pool}, origin_{pool.environment().clock.moment()} {
  pool.serve_timers(*this);
}

std::unique_ptr<Timer> TimerThreads::every(Duration period, Task task) {
  check_period(period);
  auto timer = std::make_unique<Timer>();
  timer->tickers_.push_back(std::make_shared<Ticker>(
      *this, Ticker::Spec{.name = "every " + to_string(period),
                          .period = period,
                          .first_tick = pool_.environment().clock.now() + period,
                          .task = std::move(task)}));
  timer->wake();
  return timer;
}

std::unique_ptr<Timer> TimerThreads::sweep(const std::shared_ptr<Store>& table,
                                           TimerSchedule schedule, SlotTask visit) {
  check_period(schedule.period);
  if (schedule.threads == 0 || schedule.threads > max_threads) {
    throw std::invalid_argument{
        fmt::format("a sweep has 1 to {} threads, not {}", max_threads, schedule.threads)};
  }
  if (table->has_listener()) {
    throw std::invalid_argument{fmt::format("table '{}' has a sweep already", table->site().name)};
  }

  auto timer = std::make_unique<Timer>(table);
  const auto shared_visit = std::make_shared<const SlotTask>(std::move(visit));
  const auto threads = static_cast<Duration::rep>(schedule.threads);
  for (Duration::rep k = 0; k < threads; ++k) {
    auto sweep_own_slots = [shared_visit, k, schedule, slots = table->capacity()](Thread& thread) {
      thread.scan(static_cast<std::size_t>(k), slots, schedule.threads,
                  [&](std::size_t slot) { (*shared_visit)(thread, slot); });
    };
    const Duration phase = schedule.period - (schedule.period / threads * (threads - 1 - k));
    timer->tickers_.push_back(
        std::make_shared<Ticker>(*this, Ticker::Spec{.name = "sweep " + table->site().name,
                                                     .period = schedule.period,
                                                     .first_tick = origin_ + phase,
                                                     .table = table,
                                                     .task = std::move(sweep_own_slots)}));
  }
  table->on_first_use([&sweep_timer = *timer] { sweep_timer.wake(); });
  if (table->in_use() > 0) timer->wake();
  return timer;
}

void TimerThreads::run_next(ThreadContext& context) {
  const std::shared_ptr<Ticker> ticker = std::move(due_.front());
  due_.pop_front();
  const Ticker::Spec& spec = ticker->spec();
  context.begin_work("timer", spec.name);
  Thread thread{context};
  const auto fault = context.attempt([&] {
    const auto current = current_timer_.hold(&spec.name);
    spec.task(thread);
  });
  if (fault) {
    pool_.report_fault(fmt::format("in its timer '{}', {}", spec.name, fault->cause));
    if (counters_.failed_ticks.of(fault->reason.name()) == 0 && !context.environment().is_quiet) {
      log_warning(fmt::format("timer '{}': {}; such ticks end there, and count as {}", spec.name,
                              fault->cause, fault->reason.name()));
    }
    counters_.failed_ticks.add(fault->reason);
  }
  context.end_work(fault ? fault->reason.name() : "done");
  ticker->finish();
}

}  // namespace triode

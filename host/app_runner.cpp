#include "triode/host/app_runner.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "triode/emu_core/time/quantities.hpp"

namespace triode {
namespace {

constexpr Duration max_timer = std::chrono::days{365};

}  // namespace

AppRunner::AppRunner(Clock& clock, AppSocket& socket, AppSetup setup,
                     std::function<void()> on_change)
    : clock_{clock}, socket_{socket}, setup_{std::move(setup)}, on_change_{std::move(on_change)} {}

template <class Call>
void AppRunner::call(const Call& action) {
  step_activity();
  try {
    action();
    is_ready_ = is_ready_ || app_->is_ready();
  } catch (const std::exception& error) {
    fail(error.what());
  } catch (...) {
    fail("it threw something that is no std::exception");
  }
  step_activity();
  if (on_change_) on_change_();
}

void AppRunner::load(const AppMaker& make) {
  step_activity();
  app_ = make(*this);
  step_activity();
  call([] {});
  socket_.flush();
  if (!is_ready_ && setup_.budget) idle_check_.set_after(AppBudget::default_idle);
}

void AppRunner::begin() {
  origin_ = clock_.now();
  idle_check_.cancel();
  if (has_ended_) return;
  if (setup_.duration) deadline_.set_after(*setup_.duration);
  if (setup_.start == Duration{}) {
    start();
  } else {
    start_.set_after(setup_.start);
  }
}

void AppRunner::start() {
  if (setup_.budget && setup_.budget->idle) idle_check_.set_after(*setup_.budget->idle);
  call([this] { app_->on_start(*this); });
  socket_.flush();
}

void AppRunner::receive(const ReceivedDatagram& datagram) {
  if (!has_ended_) call([&] { app_->on_datagram(*this, datagram); });
}

// The timer's alarm is kept during the call, as most apps set it again.
void AppRunner::ring(Timers::iterator timer) {
  ringing_ = timer;
  call([&] { app_->on_timer(*this, timer->first); });
  ringing_ = timers_.end();
  socket_.flush();
  if (!timer->second->is_set()) timers_.erase(timer);
}

// Whether this is called depends on the wall clock, so it must leave no trace in the run.
std::optional<double> AppRunner::progress() const {
  if (has_ended_) return 1;
  try {
    const auto share = app_->progress();
    return share >= 0 && share <= 1 ? share : std::nullopt;
  } catch (...) {
    return std::nullopt;
  }
}

void AppRunner::stop() {
  end();
  if (!fault_) call([this] { app_->on_stop(*this); });
}

void AppRunner::listen(std::uint16_t port) {
  if (is_open_) throw std::logic_error{"an app has one port; listen once, before the first send"};
  socket_.open(port, *this);
  is_open_ = true;
}

ByteSize AppRunner::receive_buffer() {
  if (!is_open_) listen(0);
  return socket_.receive_buffer();
}

MutableBytes AppRunner::send(const OutgoingDatagram& datagram) {
  const std::size_t max = setup_.info.mtu - Ipv4View::min_size - UdpView::size;
  const std::size_t size = datagram.header.size() + datagram.body_size + datagram.trailer.size();
  if (size > max || datagram.body_size > max) {
    throw std::length_error{
        fmt::format("it sent {} bytes in one datagram, and the MTU of {} allows {}", size,
                    setup_.info.mtu, max)};
  }
  if (!datagram.to.ip.is_unicast() || datagram.to.port == 0) {
    throw std::invalid_argument{
        fmt::format("it sent to {}, port {}; an app sends to one host, at a port from 1",
                    to_string(datagram.to.ip), datagram.to.port)};
  }
  if (setup_.budget) spend(*setup_.budget);
  if (!is_open_) listen(0);
  return socket_.send(datagram);
}

void AppRunner::set_timer(TimerId timer, Time due) {
  if (setup_.budget) spend(*setup_.budget);
  if (has_ended_) return;
  const Time now = clock_.now();
  if (due > now + max_timer) throw std::out_of_range{"a timer is at most a year away"};
  auto own = ringing_ != timers_.end() && ringing_->first == timer ? ringing_ : timers_.find(timer);
  if (own == timers_.end()) {
    if (timers_.size() == AppBudget::timers)
      throw std::length_error{fmt::format("it set over {} timers at once", AppBudget::timers)};
    own = timers_.try_emplace(timer).first;
    own->second = std::make_unique<Alarm>(clock_, [this, own] { ring(own); });
  }
  own->second->set(std::max(due, now));
}

// An alarm cannot be destroyed while it rings, so ring() erases that one.
void AppRunner::cancel_timer(TimerId timer) {
  const auto own = timers_.find(timer);
  if (own == timers_.end()) return;
  own->second->cancel();
  if (own != ringing_) timers_.erase(own);
}

void AppRunner::spend(const AppBudget& budget) {
  if (std::exchange(moment_, clock_.moment()) != clock_.moment()) events_before_moment_ = events_;
  if (++events_ - events_before_moment_ > AppBudget::events_at_one_time) {
    fail(fmt::format("it sent datagrams or set timers over {} times, and let no time pass",
                     AppBudget::events_at_one_time));
  } else if (events_ > budget.events) {
    fail(
        fmt::format("it sent datagrams or set timers over {} times, and had not finished; if that "
                    "is meant, raise its `budget`",
                    budget.events));
  }
  // So that a loop ends. The fault stands even if the app catches this.
  if (fault_) throw std::runtime_error{*fault_};
}

void AppRunner::check_idleness() {
  const Duration period =
      setup_.budget.value_or(AppBudget{}).idle.value_or(AppBudget::default_idle);
  if (std::exchange(activity_at_last_check_, activity()) != activity() || !timers_.empty()) {
    idle_check_.set_after(period);
  } else if (!is_ready_) {
    call([this] { fail("it can never be ready: it has no timer set, and nothing comes"); });
  } else if (setup_.budget.value_or(AppBudget{}).idle) {
    call([&] {
      fail(fmt::format(
          "it can never finish: it has no timer set, and nothing came for {}. If it only serves "
          "others, give it `background = true`; or give the scenario a `duration`",
          to_string(period)));
    });
  }
}

void AppRunner::finish() {
  if (!has_ended_) finished_ = origin_ ? clock_.now() - *origin_ : Duration{};
  end();
}

void AppRunner::end() {
  has_ended_ = true;
  for (Alarm* alarm : {&start_, &idle_check_, &deadline_}) alarm->cancel();
  for (auto& [timer, alarm] : timers_) alarm->cancel();
}

void AppRunner::end_at_duration() {
  call([this] { end(); });
}

void AppRunner::fail(const std::string& cause) {
  if (!fault_) fault_ = cause;
  end();
}

}  // namespace triode

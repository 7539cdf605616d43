#include "triode/platform/system/event_loop.hpp"

// Asio 1.74 uses std::exchange without including this.
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>

namespace triode {

namespace asio = boost::asio;
using boost::system::error_code;
using std::chrono::steady_clock;

struct EventLoop::State {
  asio::io_context context{1};
  asio::steady_timer timer{context};
  std::optional<asio::signal_set> signals;
  Time timer_due = Time::max();
  Duration steady_to_wall =
      std::chrono::system_clock::now().time_since_epoch() - steady_clock::now().time_since_epoch();
};

EventLoop::EventLoop() : state_{std::make_unique<State>()}, moment_{EventLoop::now()} {}
EventLoop::~EventLoop() = default;

Time EventLoop::now() const {
  return Time{steady_clock::now().time_since_epoch() + state_->steady_to_wall};
}

asio::io_context& EventLoop::context() { return state_->context; }

void EventLoop::run() {
  const auto keep_running = asio::make_work_guard(state_->context);
  state_->context.run();
  state_->context.restart();
}

void EventLoop::stop() { state_->context.stop(); }

void EventLoop::post(std::function<void()> action) {
  asio::post(state_->context, std::move(action));
}

void EventLoop::on_ending_signal(std::function<void()> action) {
  asio::signal_set& signals = state_->signals.emplace(state_->context, SIGINT, SIGTERM);
  struct sigaction on_hang_up{};
  ::sigaction(SIGHUP, nullptr, &on_hang_up);
  if (on_hang_up.sa_handler != SIG_IGN) signals.add(SIGHUP);
  signals.async_wait([action = std::move(action)](const error_code& error, int /*signal*/) {
    if (!error) action();
  });
}

// The timer only ever moves earlier: one idle wake-up is cheaper than a system call for each alarm
// that is set.
void EventLoop::on_alarm_set(Time due) {
  if (due >= state_->timer_due) return;
  state_->timer_due = due;
  state_->timer.expires_at(
      steady_clock::time_point{due.time_since_epoch() - state_->steady_to_wall});
  state_->timer.async_wait([this](const error_code& error) {
    if (!error) ring_due_alarms();
  });
}

void EventLoop::ring_due_alarms() {
  state_->timer_due = Time::min();  // alarms that the actions set are dealt with below, together
  moment_ = now();
  while (next_alarm().value_or(Time::max()) <= moment_) ring_next();
  state_->timer_due = Time::max();
  if (const auto due = next_alarm()) on_alarm_set(*due);
}

void EventLoop::begin_io_event() {
  moment_ = std::max(moment_, std::min(now(), next_alarm().value_or(Time::max()) - Duration{1}));
}

struct DescriptorWatch::State : std::enable_shared_from_this<State> {
  State(asio::io_context& context, int watched, std::function<void()> on_ready)
      : descriptor{context, watched}, action{std::move(on_ready)} {}

  void wait() {
    descriptor.async_wait(asio::posix::descriptor_base::wait_read,
                          [self = shared_from_this()](const error_code& /*error*/) {
                            if (self->descriptor.is_open()) self->action();
                            if (self->descriptor.is_open()) self->wait();
                          });
  }

  asio::posix::stream_descriptor descriptor;
  std::function<void()> action;
};

DescriptorWatch::DescriptorWatch(EventLoop& loop, int descriptor, std::function<void()> action)
    : state_{std::make_shared<State>(loop.state_->context, descriptor,
                                     [&loop, action = std::move(action)] {
                                       loop.begin_io_event();
                                       action();
                                     })} {
  state_->wait();
}

DescriptorWatch::~DescriptorWatch() { state_->descriptor.release(); }

}  // namespace triode

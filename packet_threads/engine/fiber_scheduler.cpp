#include "triode/packet_threads/engine/fiber_scheduler.hpp"

#include <boost/fiber/algo/algorithm.hpp>
#include <boost/fiber/context.hpp>
#include <boost/fiber/operations.hpp>
#include <boost/fiber/scheduler.hpp>
#include <chrono>
#include <utility>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {
namespace {

class HandoverScheduler final : public boost::fibers::algo::algorithm {
 public:
  using Context = boost::fibers::context;

  // Boost's dispatcher only frees fibers that have ended, and it reads the clock at each turn. So
  // it comes last, and runs only when a fiber yields with no other ready.
  void awakened(Context* fiber) noexcept override {
    if (fiber->is_context(boost::fibers::type::dispatcher_context)) {
      ready_.push_back(*fiber);
    } else {
      ready_.push_front(*fiber);
    }
  }

  Context* pick_next() noexcept override {
    if (ready_.empty()) return nullptr;
    Context& next = ready_.front();
    ready_.pop_front();
    return &next;
  }

  [[nodiscard]] bool has_ready_fibers() const noexcept override { return !ready_.empty(); }

  // Our fibers never sleep, and no other OS thread wakes one. So none is ready only when exit() has
  // made Boost wait for parked fibers to end, which they never would.
  void suspend_until(const std::chrono::steady_clock::time_point& /*time*/) noexcept override {
    log_note("error: the program called exit() while its threads were timed or shuffled");
    std::_Exit(EXIT_FAILURE);
  }
  void notify() noexcept override {}

 private:
  boost::fibers::scheduler::ready_queue_type ready_;
};

}  // namespace

void use_handover_scheduler() {
  thread_local bool is_in_use = false;
  if (!std::exchange(is_in_use, true)) boost::fibers::use_scheduling_algorithm<HandoverScheduler>();
}

}  // namespace triode

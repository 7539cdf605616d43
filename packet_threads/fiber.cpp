#include "triode/packet_threads/fiber.hpp"

#include <boost/fiber/context.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/protected_fixedsize_stack.hpp>
#include <exception>
#include <utility>

namespace triode {
namespace {

namespace fibers = boost::fibers;

// Only the pages that a thread touches take memory.
constexpr std::size_t stack_size = 256U << 10U;

// Not a std::exception, so that no handler for a program's faults catches it.
struct Unwind {};

}  // namespace

struct Fiber::State {
  void run() {
    self = fibers::context::active();
    self->suspend();  // lets the constructor return
    try {
      if (!unwinding) body();
    } catch (const Unwind&) {
      escaped = nullptr;
    } catch (...) {
      escaped = std::current_exception();
    }
    while (!unwinding) resumer->resume();
  }

  std::function<void()> body;
  fibers::fiber fiber;
  fibers::context* self = nullptr;
  fibers::context* resumer = nullptr;
  std::exception_ptr escaped;
  bool unwinding = false;
};

Fiber::Fiber(std::function<void()> body) : state_{std::make_unique<State>()} {
  state_->body = std::move(body);
  state_->fiber =
      fibers::fiber{fibers::launch::dispatch, std::allocator_arg,
                    fibers::protected_fixedsize_stack{stack_size}, &State::run, state_.get()};
}

Fiber::~Fiber() {
  state_->unwinding = true;
  fibers::context::active()->schedule(state_->self);
  state_->fiber.join();
}

void Fiber::resume() {
  state_->resumer = fibers::context::active();
  state_->self->resume();
  if (state_->escaped) std::rethrow_exception(std::exchange(state_->escaped, nullptr));
}

void Fiber::suspend() {
  state_->resumer->resume();
  if (state_->unwinding) throw Unwind{};
}

}  // namespace triode

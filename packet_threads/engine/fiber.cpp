#include "triode/packet_threads/engine/fiber.hpp"

#include <cxxabi.h>

#include <boost/fiber/context.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/operations.hpp>
#include <boost/fiber/protected_fixedsize_stack.hpp>
#include <cstring>
#include <exception>
#include <utility>

#include "triode/packet_threads/engine/fiber_scheduler.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

namespace triode {
namespace {

namespace fibers = boost::fibers;

// Only the pages that a thread touches take memory.
constexpr std::size_t stack_size = 256U << 10U;

// The C++ runtime tracks each OS thread's active exceptions in this struct (Itanium C++ ABI,
// 2.2.2). A fiber may park within a handler, so each needs its own.
struct ActiveExceptions {
  void* caught = nullptr;
  unsigned uncaught = 0;
};

void swap_with_current(ActiveExceptions& saved) {
  void* current = abi::__cxa_get_globals();
  const ActiveExceptions incoming = saved;
  std::memcpy(static_cast<void*>(&saved), current, sizeof saved);
  std::memcpy(current, &incoming, sizeof incoming);
}

// A fiber's context and the bounds of its stack, for switching to it.
struct FiberStack {
  fibers::context* context = nullptr;
  const void* stack_bottom = nullptr;
  std::size_t stack_size = 0;
};

// AddressSanitizer reports falsely after an exception, unless it is told of each change of stack.
#ifdef __SANITIZE_ADDRESS__
void asan_start_switch(void** saved, const FiberStack& to) {
  __sanitizer_start_switch_fiber(saved, to.stack_bottom, to.stack_size);
}
void asan_finish_switch(void* saved, FiberStack& from) {
  __sanitizer_finish_switch_fiber(saved, &from.stack_bottom, &from.stack_size);
}
#else
void asan_start_switch(void** /*saved*/, const FiberStack& /*to*/) {}
void asan_finish_switch(void* /*saved*/, FiberStack& /*from*/) {}
#endif

// `other` must already be scheduled. Returns when it switches back.
void switch_to(FiberStack& other) {
  void* saved = nullptr;
  asan_start_switch(&saved, other);
  fibers::context::active()->suspend();
  asan_finish_switch(saved, other);
}

// Allocates a stack with a guard page, and records its bounds for AddressSanitizer.
class GuardedStack {
 public:
  explicit GuardedStack(FiberStack& owner) : owner_{&owner} {}

  boost::context::stack_context allocate() {
    const boost::context::stack_context stack = allocator_.allocate();
    owner_->stack_bottom = static_cast<const char*>(stack.sp) - stack.size;
    owner_->stack_size = stack.size;
    return stack;
  }

  void deallocate(boost::context::stack_context& stack) noexcept { allocator_.deallocate(stack); }

 private:
  fibers::protected_fixedsize_stack allocator_{stack_size};
  FiberStack* owner_;
};

}  // namespace

struct Fiber::State {
  void run() {
    self.context = fibers::context::active();
    asan_finish_switch(nullptr, resumer);
    try {
      body();
    } catch (const Unwind&) {
      escaped = nullptr;
    } catch (...) {
      escaped = std::current_exception();
    }
    has_ended = true;
    self.context->schedule(resumer.context);
    asan_start_switch(nullptr, resumer);
  }

  void enter() {
    if (has_ended) return;
    if (fiber.joinable()) {
      fibers::context::active()->schedule(self.context);
    } else {
      use_handover_scheduler();
      fiber = fibers::fiber{fibers::launch::post, std::allocator_arg, GuardedStack{self},
                            [this] { run(); }};
    }
    resumer.context = fibers::context::active();
    swap_with_current(exceptions);
    switch_to(self);
    swap_with_current(exceptions);
  }

  void leave() {
    self.context->schedule(resumer.context);
    switch_to(resumer);
  }

  std::function<void()> body;
  fibers::fiber fiber;  // from the first resume()
  FiberStack self;
  FiberStack resumer;
  ActiveExceptions exceptions;
  std::exception_ptr escaped;
  bool unwinding = false;
  bool has_ended = false;
};

Fiber::Fiber(std::function<void()> body) : state_{std::make_unique<State>()} {
  state_->body = std::move(body);
}

Fiber::~Fiber() {
  if (!state_->fiber.joinable()) return;
  state_->unwinding = true;
  state_->enter();
  state_->fiber.join();
  boost::this_fiber::yield();  // to Boost's dispatcher, which frees the stack
}

void Fiber::resume() {
  state_->enter();
  if (state_->escaped) std::rethrow_exception(std::exchange(state_->escaped, nullptr));
}

void Fiber::suspend() {
  if (!state_->unwinding) state_->leave();
  keep_unwinding();
}

// Throws only if no exception is in flight, as a second one from a destructor would terminate.
void Fiber::keep_unwinding() const {
  if (state_->unwinding && std::uncaught_exceptions() == 0) throw Unwind{};
}

}  // namespace triode

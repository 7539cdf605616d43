#include "triode/packet_threads/engine/fiber.hpp"

#include <cxxabi.h>

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstring>
#include <exception>
#include <utility>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

namespace triode {
namespace {

// Only the pages that a thread touches take memory.
constexpr std::size_t stack_size = 256U << 10U;

// The runtime keeps the exceptions in hand for each OS thread, in this form (Itanium C++ ABI,
// 2.2.2). A fiber may park within a handler, so each needs its own.
struct ExceptionsInHand {
  void* caught = nullptr;
  unsigned uncaught = 0;
};

void swap_with_current(ExceptionsInHand& aside) {
  void* current = abi::__cxa_get_globals();
  const ExceptionsInHand incoming = aside;
  std::memcpy(static_cast<void*>(&aside), current, sizeof aside);
  std::memcpy(current, &incoming, sizeof incoming);
}

// One side of a switch between stacks.
struct Side {
  boost::context::fiber paused;  // empty while this side runs
  const void* stack_bottom = nullptr;
  std::size_t stack_size = 0;
};

// AddressSanitizer reports falsely after an exception, unless it is told of each change of stack.
#ifdef __SANITIZE_ADDRESS__
void announce_departure(void** saved, const Side& to) {
  __sanitizer_start_switch_fiber(saved, to.stack_bottom, to.stack_size);
}
void announce_arrival(void* saved, Side& from) {
  __sanitizer_finish_switch_fiber(saved, &from.stack_bottom, &from.stack_size);
}
#else
void announce_departure(void** /*saved*/, const Side& /*to*/) {}
void announce_arrival(void* /*saved*/, Side& /*from*/) {}
#endif

// Returns when the other side switches back.
void switch_to(Side& other) {
  void* saved = nullptr;
  announce_departure(&saved, other);
  other.paused = std::move(other.paused).resume();
  announce_arrival(saved, other);
}

// A stack with a guard page, which notes where it lies.
class NotedStack {
 public:
  explicit NotedStack(Side& owner) : owner_{&owner} {}

  boost::context::stack_context allocate() {
    const boost::context::stack_context stack = allocator_.allocate();
    owner_->stack_bottom = static_cast<const char*>(stack.sp) - stack.size;
    owner_->stack_size = stack.size;
    return stack;
  }

  void deallocate(boost::context::stack_context& stack) noexcept { allocator_.deallocate(stack); }

 private:
  boost::context::protected_fixedsize_stack allocator_{stack_size};
  Side* owner_;
};

}  // namespace

struct Fiber::State {
  // Returns where to go on, as this fiber ends.
  boost::context::fiber run(boost::context::fiber&& first_resumer) {
    resumer.paused = std::move(first_resumer);
    announce_arrival(nullptr, resumer);
    try {
      if (!unwinding) body();
    } catch (const Unwind&) {
      escaped = nullptr;
    } catch (...) {
      escaped = std::current_exception();
    }
    announce_departure(nullptr, resumer);
    return std::move(resumer.paused);
  }

  void enter() {
    if (!self.paused) return;  // the body has returned
    swap_with_current(exceptions);
    switch_to(self);
    swap_with_current(exceptions);
  }

  std::function<void()> body;
  Side self;
  Side resumer;
  ExceptionsInHand exceptions;
  std::exception_ptr escaped;
  bool unwinding = false;
};

Fiber::Fiber(std::function<void()> body) : state_{std::make_unique<State>()} {
  state_->body = std::move(body);
  state_->self.paused = {std::allocator_arg, NotedStack{state_->self},
                         std::bind_front(&State::run, state_.get())};
}

Fiber::~Fiber() {
  state_->unwinding = true;
  state_->enter();
}

void Fiber::resume() {
  state_->enter();
  if (state_->escaped) std::rethrow_exception(std::exchange(state_->escaped, nullptr));
}

void Fiber::suspend() {
  if (!state_->unwinding) switch_to(state_->resumer);
  keep_unwinding();
}

// A destructor that runs for one Unwind must not meet a second.
void Fiber::keep_unwinding() const {
  if (state_->unwinding && std::uncaught_exceptions() == 0) throw Unwind{};
}

}  // namespace triode

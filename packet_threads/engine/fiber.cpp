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
  fibers::context* context = nullptr;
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

// The other side must be scheduled. Returns when it switches back.
void give_way_to(Side& other) {
  void* saved = nullptr;
  announce_departure(&saved, other);
  fibers::context::active()->suspend();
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
  fibers::protected_fixedsize_stack allocator_{stack_size};
  Side* owner_;
};

}  // namespace

struct Fiber::State {
  void run() {
    self.context = fibers::context::active();
    announce_arrival(nullptr, resumer);
    try {
      body();
    } catch (const Unwind&) {
      escaped = nullptr;
    } catch (...) {
      escaped = std::current_exception();
    }
    has_ended = true;
    self.context->schedule(resumer.context);
    announce_departure(nullptr, resumer);
  }

  void enter() {
    if (has_ended) return;
    if (fiber.joinable()) {
      fibers::context::active()->schedule(self.context);
    } else {
      use_handover_scheduler();
      fiber = fibers::fiber{fibers::launch::post, std::allocator_arg, NotedStack{self},
                            [this] { run(); }};
    }
    resumer.context = fibers::context::active();
    swap_with_current(exceptions);
    give_way_to(self);
    swap_with_current(exceptions);
  }

  void leave() {
    self.context->schedule(resumer.context);
    give_way_to(resumer);
  }

  std::function<void()> body;
  fibers::fiber fiber;  // from the first resume()
  Side self;
  Side resumer;
  ExceptionsInHand exceptions;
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

// A destructor that runs for one Unwind must not meet a second.
void Fiber::keep_unwinding() const {
  if (state_->unwinding && std::uncaught_exceptions() == 0) throw Unwind{};
}

}  // namespace triode

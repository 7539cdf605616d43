
#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/packet_threads/engine/reorder.hpp"
#include "triode/packet_threads/engine/thread_context.hpp"

namespace triode {
namespace {

constexpr Cycles max_charge{1'000'000'000};

}  // namespace

Thread::Thread(ThreadContext& context, std::vector<OutgoingFrame>* held)
    : context_{context},
      frames_{context.environment().frames},
      held_{held},
      local_size_{context.environment().limits.local_memory.bytes},
      is_traced_{context.environment().tracer != nullptr} {
  renew_budget();
}

Time Thread::read_clock() const { return context_.environment().clock.now(); }

void Thread::begin_emitting(Destination destination, const Frame& frame) {
  if (--credit_ < 0) spend_reserve();
  if (!destination.is_flood() && !context_.environment().egress.has_known(destination.port())) {
    throw std::out_of_range{
        fmt::format("the switch has no port {} to emit on", destination.port().value())};
  }
  if (is_traced_) {
    context_.trace({.phase = TraceEvent::Phase::instant, .category = "xtxn", .name = "emit"},
                   {{"bytes", frame.size()}});
  }
}

void Thread::emit(Destination destination, Frame frame) {
  begin_emitting(destination, frame);
  if (held_ != nullptr) {
    held_->push_back({.destination = destination, .frame = std::move(frame)});
  } else {
    context_.environment().egress.send(destination, std::move(frame));
  }
}

// Egress has one burst, which a second datagram of this packet would address anew before the first
// has been added.
void Thread::multicast(std::span<const Recipient> recipients, const MulticastDatagram& datagram) {
  const ThreadEnvironment& environment = context_.environment();
  const bool joins_burst = environment.takes_bursts &&
                           std::cmp_less_equal(recipients.size(), credit_) &&
                           (held_ == nullptr || held_->empty()) && !recipients.empty() &&
                           environment.egress.address_burst(recipients, datagram);
  if (!joins_burst) {
    for (const Recipient& recipient : recipients)
      emit(recipient.port, datagram.frame_for(recipient, environment.frames));
    return;
  }
  credit_ -= std::ssize(recipients);
  Frame body = environment.frames.frame(datagram.header, datagram.payload, datagram.trailer);
  if (held_ != nullptr) {
    held_->push_back({.frame = std::move(body)});
  } else {
    environment.egress.add_to_burst(body);
  }
}

bool Thread::emit_at(Time time, Destination destination, Frame frame) {
  if (time > now() + std::chrono::days{1})
    throw std::out_of_range{"a frame can wait a day at most"};
  begin_emitting(destination, frame);
  return context_.environment().departures.hold(std::max(time, now()), destination,
                                                std::move(frame));
}

ByteSize Thread::queue_depth(Port port) {
  if (--credit_ < 0) await({.operation = "queue_depth", .bytes = sizeof(ByteSize)});
  const Egress& egress = context_.environment().egress;
  if (!egress.has(port))
    throw std::out_of_range{fmt::format("the switch has no port {}", port.value())};
  return egress.queue_depth(port);
}

SumTable::Total Thread::take_vector(const SumTable& sums, std::size_t row, std::size_t count) {
  const std::size_t bytes = std::min(count, max_frame_size) * bytes_per_value;
  return begin_xtxn("take_vector", sums.store(), row, bytes).take(row, count, frames());
}

void Thread::clear_vector(const SumTable& sums, std::size_t row) {
  begin_xtxn("clear_vector", sums.store(), row, 0).clear(row);
}

void Thread::charge(Cycles cycles) {
  refuse_if_in_update();
  if (cycles.count > max_charge.count) {
    throw std::out_of_range{"one charge is at most 1,000,000,000 cycles"};
  }
  context_.compute(cycles);
}

void Thread::log(std::string_view text) const {
  if (!context_.environment().is_quiet) log_note(text);
  context_.trace({.phase = TraceEvent::Phase::instant, .category = "log", .name = text});
}

void Thread::warn(std::string_view text) const {
  if (!context_.environment().is_quiet) log_warning(text);
  context_.trace({.phase = TraceEvent::Phase::instant, .category = "log", .name = text});
}

void Thread::trace_span(bool begins, std::string_view name, std::uint64_t id,
                        std::initializer_list<TraceNote> notes) const {
  using Phase = TraceEvent::Phase;
  // Viewers match a span's ends by category and id.
  context_.trace({.phase = begins ? Phase::begin_span : Phase::end_span,
                  .category = name,
                  .name = name,
                  .span = id},
                 notes);
}

void Thread::scan(std::size_t first, std::size_t end, std::size_t stride,
                  const std::function<void(std::size_t slot)>& visit) {
  if (--credit_ < 0) spend_reserve();
  const bool renews = held_ == nullptr;
  const auto outer = std::tuple{credit_, reserve_, local_taken_};
  for (std::size_t slot = first; slot < end; slot += stride) {
    if (renews) renew_budget();
    visit(slot);
    if (renews) std::tie(credit_, reserve_, local_taken_) = outer;
  }
}

void Thread::renew_budget() {
  const auto budget = static_cast<std::int64_t>(context_.environment().limits.xtxns);
  credit_ = context_.is_instrumented() ? 0 : budget;
  reserve_ = budget - credit_;
}

void Thread::refuse_if_in_update() const {
  if (credit_ <= AtomicSection::mark) {
    throw std::logic_error{"the function given to update() runs within an XTXN, and can make none"};
  }
}

void Thread::spend_reserve() {
  refuse_if_in_update();
  credit_ = 0;
  // Do not throw again from a destructor that runs because of the overrun.
  if (--reserve_ < 0 && std::uncaught_exceptions() == 0) {
    context_.fail("xtxn_budget",
                  fmt::format("a thread made over {} XTXNs, its budget (chip.xtxn_budget)",
                              context_.environment().limits.xtxns));
  }
}

void Thread::await(const Xtxn& xtxn) {
  spend_reserve();
  context_.await(xtxn);
}

void Thread::post(const Xtxn& xtxn, std::function<void()> effect) {
  spend_reserve();
  context_.post(xtxn, std::move(effect));
}

void Thread::require_local(std::size_t bytes) const {
  if (bytes > local_left()) {
    context_.fail("local_memory",
                  fmt::format("a thread asked for {} bytes of local memory, with {} left of {} "
                              "(chip.local_memory)",
                              bytes, local_left(), local_size_));
  }
}

void* Thread::take_local(std::size_t count, std::size_t size, std::size_t alignment) {
  const std::size_t padding = (alignment - (local_taken_ % alignment)) % alignment;
  const std::size_t bytes =
      std::min(count, std::numeric_limits<std::size_t>::max() / 2 / size) * size;
  require_local(padding + bytes);
  local_taken_ += padding + bytes;
  return context_.local_memory().subspan(local_taken_ - bytes).data();
}

}  // namespace triode

#include "triode/packet_threads/engine/thread_context.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace triode {

using Phase = TraceEvent::Phase;

Fault Fault::of_current_exception() {
  constexpr DropReason reason{"program_exception"};
  try {
    throw;
  } catch (const std::exception& error) {
    return {.reason = reason, .cause = fmt::format("the program threw '{}'", error.what())};
  } catch (...) {
    return {.reason = reason, .cause = "the program threw something that is no std::exception"};
  }
}

ThreadContext::ThreadContext(const Surroundings& surroundings, ThreadId id,
                             std::function<void(ThreadContext&)> body,
                             std::function<void()> after_waking)
    : surroundings_{surroundings},
      id_{id},
      is_watched_{surroundings.is_timed() || surroundings.tracer != nullptr},
      wake_{surroundings.clock, [this, after_waking = std::move(after_waking)] {
              resume();
              after_waking();
            }} {
  if (surroundings.is_timed()) {
    fiber_ = std::make_unique<Fiber>([this, body = std::move(body)] { body(*this); });
  }
}

ThreadContext::ThreadContext(const Surroundings& surroundings)
    : surroundings_{surroundings}, wake_{surroundings.clock, nullptr} {}

void ThreadContext::watch_beginning(std::string_view category, std::string_view name,
                                    std::initializer_list<TraceNote> notes) {
  if (surroundings_.timing != nullptr) surroundings_.timing->start(id_, surroundings_.clock.now());
  if (surroundings_.tracer != nullptr) {
    trace({.phase = Phase::begin_slice, .category = category, .name = name}, notes);
  }
}

void ThreadContext::watch_end(std::string_view outcome) {
  if (fiber_) fiber_->keep_unwinding();
  for (auto& [due, posted] : posted_) posted.table = nullptr;
  if (surroundings_.timing != nullptr) surroundings_.timing->end(id_, surroundings_.clock.now());
  if (surroundings_.tracer != nullptr) trace({.phase = Phase::end_slice, .subject = outcome});
}

void ThreadContext::await(const Xtxn& xtxn) {
  trace_xtxn(Phase::begin_slice, xtxn);
  if (surroundings_.is_timed()) {
    Time reply = send(xtxn, true);
    for (const auto& [due, earlier] : posted_) {
      if (xtxn.table != nullptr && earlier.table == xtxn.table) reply = std::max(reply, due);
    }
    park_until(reply);
  }
  if (surroundings_.tracer != nullptr) trace({.phase = Phase::end_slice});
}

void ThreadContext::post(const Xtxn& xtxn, std::function<void()> effect) {
  trace_xtxn(Phase::instant, xtxn);
  if (!surroundings_.is_timed()) {
    effect();
    return;
  }
  if (posted_.size() >= surroundings_.limits.outstanding_xtxns) park_until(posted_.begin()->first);
  const Time due = send(xtxn, false);
  posted_.emplace(due, Posted{.table = xtxn.table, .effect = std::move(effect)});
  landing_.set(posted_.begin()->first);
}

// Returns when the XTXN will take effect.
Time ThreadContext::send(const Xtxn& xtxn, bool thread_waits) {
  const Clock& clock = surroundings_.clock;
  Time due = clock.now();
  if (ChipTiming* timing = surroundings_.timing) {
    park_until(timing->issue(id_, clock.now()));
    due = timing->transact(id_, clock.now(), xtxn, thread_waits);
  }
  return surroundings_.shuffle != nullptr ? due + surroundings_.shuffle->next_delay() : due;
}

void ThreadContext::compute(Cycles cycles) {
  const bool is_traced = surroundings_.tracer != nullptr;
  if (is_traced) {
    trace({.phase = Phase::begin_slice, .category = "compute", .name = "compute"},
          {{"cycles", cycles.count}});
  }
  if (ChipTiming* timing = surroundings_.timing) {
    park_until(timing->compute(id_, surroundings_.clock.now(), cycles));
  }
  if (is_traced) trace({.phase = Phase::end_slice});
}

void ThreadContext::park_until(Time time) {
  if (time > surroundings_.clock.now()) {
    wake_.set(time);
    suspend();
  }
  if (!posted_.empty()) land_posted();  // what is due now was sent first, so it lands first
}

void ThreadContext::land_posted() {
  while (!posted_.empty() && posted_.begin()->first <= surroundings_.clock.now()) {
    posted_.extract(posted_.begin()).mapped().effect();
  }
  if (posted_.empty()) {
    landing_.cancel();
  } else {
    landing_.set(posted_.begin()->first);
  }
}

void ThreadContext::fail(DropReason reason, const std::string& cause) {
  // A loop that swallowed the first failure, by catching std::exception, does not catch this.
  struct Overrun {};
  if (fault_) throw Overrun{};
  fault_ = {.reason = reason, .cause = cause};
  throw std::runtime_error{cause};
}

void ThreadContext::trace(const TraceEvent& event, std::initializer_list<TraceNote> notes) const {
  surroundings_.tracer->record(surroundings_.clock.now(), id_, event, notes);
}

void ThreadContext::trace_xtxn(Phase phase, const Xtxn& xtxn) const {
  if (surroundings_.tracer == nullptr) return;
  TraceEvent event{.phase = phase, .category = "xtxn", .name = xtxn.operation};
  if (xtxn.table != nullptr) event.subject = xtxn.table->site().name;
  // Viewers hold numbers as doubles, which a whole hash would overflow.
  trace(event, {{"address", xtxn.address & 0xFFFF'FFFFU}, {"bytes", xtxn.bytes}});
}

MutableBytes ThreadContext::local_memory() {
  local_memory_.resize(surroundings_.limits.local_memory.bytes);
  return local_memory_;
}

bool ThreadContext::is_local(Bytes bytes) const {
  const std::less_equal<> in_order;
  return in_order(local_memory_.data(), bytes.data()) &&
         in_order(std::to_address(bytes.end()), std::to_address(local_memory_.end()));
}

}  // namespace triode

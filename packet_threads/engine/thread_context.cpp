#include "triode/packet_threads/engine/thread_context.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace triode {

using Phase = TraceEvent::Phase;

ThreadFault ThreadFault::of_current_exception() {
  constexpr DropReason reason{"program_exception"};
  try {
    throw;
  } catch (const std::exception& error) {
    return {.reason = reason, .cause = fmt::format("the program threw '{}'", error.what())};
  } catch (...) {
    return {.reason = reason, .cause = "the program threw something that is no std::exception"};
  }
}

ThreadContext::ThreadContext(const ThreadEnvironment& environment, ThreadId id,
                             std::function<void(ThreadContext&)> body,
                             std::function<void()> after_waking)
    : environment_{environment},
      id_{id},
      is_instrumented_{environment.is_timed() || environment.tracer != nullptr},
      wake_{environment.clock, [this, after_waking = std::move(after_waking)] {
              resume();
              after_waking();
            }} {
  if (environment.is_timed()) {
    fiber_ = std::make_unique<Fiber>([this, body = std::move(body)] { body(*this); });
  }
}

ThreadContext::ThreadContext(const ThreadEnvironment& environment)
    : environment_{environment}, wake_{environment.clock, nullptr} {}

void ThreadContext::record_work_start(std::string_view category, std::string_view name,
                                      std::initializer_list<TraceNote> notes) {
  if (environment_.timing != nullptr) environment_.timing->start(id_, environment_.clock.now());
  trace({.phase = Phase::begin_slice, .category = category, .name = name}, notes);
}

void ThreadContext::record_work_end(std::string_view outcome) {
  if (fiber_) fiber_->keep_unwinding();
  for (auto& [due, posted] : posted_) posted.table = nullptr;
  if (environment_.timing != nullptr) environment_.timing->end(id_, environment_.clock.now());
  trace({.phase = Phase::end_slice, .subject = outcome});
}

void ThreadContext::await(const Xtxn& xtxn) {
  trace_xtxn(Phase::begin_slice, xtxn);
  if (environment_.is_timed()) {
    Time reply = send(xtxn, true);
    for (const auto& [due, earlier] : posted_) {
      if (xtxn.table != nullptr && earlier.table == xtxn.table) reply = std::max(reply, due);
    }
    park_until(reply);
  }
  trace({.phase = Phase::end_slice});
}

void ThreadContext::post(const Xtxn& xtxn, std::function<void()> effect) {
  trace_xtxn(Phase::instant, xtxn);
  if (!environment_.is_timed()) {
    effect();
    return;
  }
  if (posted_.size() >= environment_.limits.outstanding_xtxns) park_until(posted_.begin()->first);
  const Time due = send(xtxn, false);
  posted_.emplace(due, PostedXtxn{.table = xtxn.table, .effect = std::move(effect)});
  posted_alarm_.set(posted_.begin()->first);
}

// Returns when the XTXN will take effect.
Time ThreadContext::send(const Xtxn& xtxn, bool thread_waits) {
  const Clock& clock = environment_.clock;
  Time due = clock.now();
  if (ChipTiming* timing = environment_.timing) {
    park_until(timing->issue(id_, clock.now()));
    due = timing->transact(id_, clock.now(), xtxn, thread_waits);
  }
  return environment_.shuffle != nullptr ? due + environment_.shuffle->next_delay() : due;
}

void ThreadContext::compute(Cycles cycles) {
  trace({.phase = Phase::begin_slice, .category = "compute", .name = "compute"},
        {{"cycles", cycles.count}});
  if (ChipTiming* timing = environment_.timing) {
    park_until(timing->compute(id_, environment_.clock.now(), cycles));
  }
  trace({.phase = Phase::end_slice});
}

void ThreadContext::park_until(Time time) {
  if (time > environment_.clock.now()) {
    wake_.set(time);
    suspend();
  }
  if (!posted_.empty()) apply_due_xtxns();  // XTXNs due now were sent earlier, so they come first
}

void ThreadContext::apply_due_xtxns() {
  while (!posted_.empty() && posted_.begin()->first <= environment_.clock.now()) {
    posted_.extract(posted_.begin()).mapped().effect();
  }
  if (posted_.empty()) {
    posted_alarm_.cancel();
  } else {
    posted_alarm_.set(posted_.begin()->first);
  }
}

void ThreadContext::fail(DropReason reason, const std::string& cause) {
  // Not a std::exception, so that it escapes a loop which caught and ignored the first failure.
  struct ThreadAborted {};
  if (fault_) throw ThreadAborted{};
  fault_ = {.reason = reason, .cause = cause};
  throw std::runtime_error{cause};
}

void ThreadContext::trace(const TraceEvent& event, std::initializer_list<TraceNote> notes) const {
  if (environment_.tracer == nullptr) return;
  environment_.tracer->record(environment_.clock.now(), id_, event, notes);
}

void ThreadContext::trace_xtxn(Phase phase, const Xtxn& xtxn) const {
  if (environment_.tracer == nullptr) return;
  TraceEvent event{.phase = phase, .category = "xtxn", .name = xtxn.operation};
  if (xtxn.table != nullptr) event.subject = xtxn.table->site().name;
  // Viewers hold numbers as doubles, which a whole hash would overflow.
  trace(event, {{"address", xtxn.address & 0xFFFF'FFFFU}, {"bytes", xtxn.bytes}});
}

MutableBytes ThreadContext::local_memory() {
  local_memory_.resize(environment_.limits.local_memory.bytes);
  return local_memory_;
}

bool ThreadContext::is_local(Bytes bytes) const {
  const std::less_equal<> in_order;
  return in_order(local_memory_.data(), bytes.data()) &&
         in_order(std::to_address(bytes.end()), std::to_address(local_memory_.end()));
}

}  // namespace triode

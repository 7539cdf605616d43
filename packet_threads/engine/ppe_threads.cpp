#include "triode/packet_threads/engine/ppe_threads.hpp"

#include <algorithm>

namespace triode {

void PpeThreads::run() {
  while (source_with_work() != nullptr) {
    if (idle_.empty()) {
      if (threads_.size() >= limit_) return;
      add_thread();
    }
    ThreadContext& context = *idle_.back();
    idle_.pop_back();
    if (environment_.is_timed()) {
      context.resume();
    } else {
      run_pending_work(context);
      return;
    }
  }
}

void PpeThreads::add_thread() {
  threads_.push_back(std::make_unique<ThreadContext>(
      environment_, ThreadId{threads_.size()}, [this](ThreadContext& context) { serve(context); },
      [this] { run_and_flush(); }));
  idle_.push_back(threads_.back().get());
}

void PpeThreads::run_and_flush() {
  run();
  environment_.egress.flush();
}

void PpeThreads::stop() {
  idle_.clear();
  threads_.clear();
}

void PpeThreads::retire(const std::shared_ptr<void>& garbage) {
  for (const auto& thread : threads_) thread->keep(garbage);
}

bool PpeThreads::is_busy() const {
  return idle_.size() < threads_.size() ||
         std::ranges::any_of(threads_, &ThreadContext::has_posted_xtxns);
}

WorkSource* PpeThreads::source_with_work() const {
  if (timers_ != nullptr && timers_->has_work()) return timers_;
  return packets_ != nullptr && packets_->has_work() ? packets_ : nullptr;
}

void PpeThreads::run_pending_work(ThreadContext& context) {
  while (WorkSource* source = source_with_work()) source->run_next(context);
  idle_.push_back(&context);
}

void PpeThreads::serve(ThreadContext& context) {
  for (;;) {
    run_pending_work(context);
    context.suspend();
  }
}

}  // namespace triode

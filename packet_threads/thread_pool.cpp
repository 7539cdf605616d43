#include "triode/packet_threads/thread_pool.hpp"

namespace triode {

ThreadContext::ThreadContext(ThreadPool& pool)
    : surroundings_{pool.surroundings_},
      wake_{surroundings_.clock,
            [this, &pool] {
              fiber_.resume();
              pool.run_and_flush();
            }},
      fiber_{[this, &pool] { pool.serve(*this); }} {}

void ThreadContext::park_for(Duration latency) {
  wake_.set_after(latency);
  fiber_.suspend();
}

void ThreadPool::run() {
  while (source_with_work() != nullptr) {
    if (idle_.empty()) {
      if (threads_.size() >= limit_) return;
      idle_.push_back(threads_.emplace_back(std::make_unique<ThreadContext>(*this)).get());
    }
    ThreadContext& context = *idle_.back();
    idle_.pop_back();
    context.fiber_.resume();
  }
}

void ThreadPool::run_and_flush() {
  run();
  surroundings_.egress.flush();
}

void ThreadPool::stop() {
  idle_.clear();
  threads_.clear();
}

WorkSource* ThreadPool::source_with_work() const {
  for (WorkSource* source : sources_) {
    if (source->has_work()) return source;
  }
  return nullptr;
}

void ThreadPool::serve(ThreadContext& context) {
  for (;;) {
    while (WorkSource* source = source_with_work()) source->run_next(context);
    idle_.push_back(&context);
    context.fiber_.suspend();
  }
}

}  // namespace triode

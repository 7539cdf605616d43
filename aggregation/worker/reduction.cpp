#include "triode/aggregation/worker/reduction.hpp"

#include <algorithm>

#include "triode/aggregation/wire/message.hpp"

namespace triode {

bool Reduction::complete() const {
  const RankSet everyone = RankSet::first(workers);
  return micro_batches != 0 || std::ranges::all_of(blocks, [&](const BlockOutcome& block) {
           return block.contributors == everyone;
         });
}

bool Reduction::overflowed() const { return std::ranges::any_of(blocks, &BlockOutcome::overflow); }

void Reduction::average(std::span<float> sums) const {
  if (block_size == 0 || blocks_in(sums.size(), block_size) != blocks.size()) {
    throw std::invalid_argument{"the tensor is not the one that was reduced"};
  }
  for (const BlockOutcome& block : blocks) {
    const auto values = sums.first(std::min(block_size, sums.size()));
    const auto terms =
        static_cast<float>(micro_batches != 0 ? micro_batches : block.contributors.size());
    for (float& value : values) value /= terms;
    sums = sums.subspan(values.size());
  }
}

PendingReduction& PendingReduction::operator=(PendingReduction&& other) noexcept {
  wait();
  result_ = std::move(other.result_);
  return *this;
}

PendingReduction::~PendingReduction() { wait(); }

bool PendingReduction::is_ready() const {
  return !result_.valid() || result_.wait_for(std::chrono::seconds{0}) == std::future_status::ready;
}

void PendingReduction::wait() const {
  if (result_.valid()) result_.wait();
}

Reduction PendingReduction::get() {
  if (!result_.valid()) throw std::logic_error{"this reduction has been taken already"};
  return result_.get();
}

}  // namespace triode

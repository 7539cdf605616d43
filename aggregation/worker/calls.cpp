#include "triode/aggregation/worker/calls.hpp"

#include <algorithm>

#include "triode/aggregation/worker/failures.hpp"

namespace triode {

void CallQueue::submit(Tensor tensor, CallMode mode, Time now) {
  const std::uint64_t blocks = blocks_in(tensor.length(), terms_.block);
  calls_.push_back({.tensor = tensor,
                    .source = tensor,
                    .mode = mode,
                    .submitted = now,
                    .first_seq = next_seq_,
                    .end_seq = next_seq_ + blocks,
                    .reduction = {.generation = next_generation_++,
                                  .block_size = terms_.block,
                                  .blocks = std::vector<BlockOutcome>(blocks),
                                  .workers = terms_.workers},
                    .blocks_missing = blocks});
  next_seq_ += blocks;

  while (!early_.empty() && early_.begin()->first < next_seq_) {
    const EarlyResult& early = early_.begin()->second;
    apply(calls_.back(), early.message, early.values, early.came);
    early_.erase(early_.begin());
  }
}

bool CallQueue::accept(const Datagram& result, Time now) {
  const std::uint64_t seq = result.message.block.seq;
  if (has_result(seq)) return false;
  if (seq >= next_seq_) {
    if (!has_room_for_early_result()) return false;
    early_.emplace(seq, EarlyResult{.message = result.message,
                                    .values = {result.values.begin(), result.values.end()},
                                    .came = now});
  } else if (AllReduceCall* call = call_among(calls_, seq)) {
    apply(*call, result.message, result.values, now);
  } else {
    skipped_but_awaited_.erase(seq);
  }
  end_of_results_ = std::max(end_of_results_, seq + 1);
  ++results_taken_;
  if (seq == lowest_missing_) ++lowest_missing_;
  advance();
  return true;
}

void CallQueue::apply(AllReduceCall& call, const Message& result, Bytes values, Time came) const {
  const BlockId expected = call.block(result.block.seq);
  if (!result.block.is_same_in_any_attempt(expected)) {
    throw length_mismatch(expected.generation, expected.tensor_length, result.block.tensor_length);
  }
  call.tensor.decode(terms_, expected.index, values);
  if (result.overflow) call.tensor.fill_with_nan(terms_, expected.index);
  call.reduction.blocks[expected.index] = {
      .contributors = result.ranks, .aged = result.aged, .overflow = result.overflow};
  call.last_result = std::max(call.last_result, came);
  call.calls_for_state = call.calls_for_state || result.calls_for_state;
  --call.blocks_missing;
}

std::optional<AllReduceCall> CallQueue::take_finished() {
  if (calls_.empty() || calls_.front().blocks_missing != 0) return std::nullopt;
  AllReduceCall call = std::move(calls_.front());
  calls_.pop_front();
  return call;
}

void CallQueue::set_source(const std::optional<Tensor>& source, std::uint16_t attempt) {
  AllReduceCall& call = calls_.back();
  call.mode = source ? CallMode::contribute : CallMode::listen;
  call.source = source.value_or(call.tensor);
  call.attempt = attempt;
}

void CallQueue::restart_at(const BlockId& block) {
  abandon();
  early_.clear();
  lowest_missing_ = end_of_results_ = next_seq_ = block.seq;
  next_generation_ = block.generation;
}

void CallQueue::abandon() {
  calls_.clear();
  skipped_but_awaited_.clear();
  end_of_results_ = std::max(end_of_results_, next_seq_);
}

void CallQueue::skip_past(const BlockId& block, std::size_t window) {
  abandon();
  next_seq_ = block.seq - block.index + blocks_in(block.tensor_length, terms_.block);
  end_of_results_ = std::max(end_of_results_, next_seq_);
  next_generation_ = block.generation + 1;
  early_.erase(early_.begin(), early_.lower_bound(next_seq_));
  lowest_missing_ = next_seq_ - std::min<std::uint64_t>(next_seq_, window);
  for (std::uint64_t seq = lowest_missing_; seq < next_seq_; ++seq)
    skipped_but_awaited_.insert(seq);
}

bool CallQueue::on_gone(std::uint64_t seq) {
  if (skipped_but_awaited_.erase(seq) == 0) return !has_result(seq);
  advance();
  return false;
}

bool CallQueue::has_result_beyond_gap(std::uint64_t seq) const {
  if (seq >= next_seq_) return early_.contains(seq);
  const AllReduceCall* call = call_for(seq);
  if (call == nullptr) return !skipped_but_awaited_.contains(seq);
  return !call->reduction.blocks[seq - call->first_seq].contributors.empty();
}

bool CallQueue::has_room_for_early_result() const {
  return early_bytes().bytes + bytes_per_early_result() <= early_limit_.bytes;
}

std::optional<BlockId> CallQueue::last_early_block() const {
  const auto last = early_.find(lowest_missing_ - 1);
  return last == early_.end() ? std::nullopt : std::optional{last->second.message.block};
}

std::size_t CallQueue::bytes_per_early_result() const {
  return sizeof(EarlyResult) + (terms_.block * bytes_per_value);
}

void CallQueue::advance() {
  while (has_result(lowest_missing_)) ++lowest_missing_;
}

}  // namespace triode

// A worker's all-reduce calls in progress, and the results that came before their calls.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "triode/aggregation/worker/reduction.hpp"
#include "triode/aggregation/worker/tensor.hpp"

namespace triode {

// Whether a call brings values of its own, or only takes the others' result.
enum class CallMode : std::uint8_t { contribute, listen };

struct AllReduceCall {
  Tensor tensor;  // takes the sums
  Tensor source;  // what is sent: the same tensor, unless the job shares work
  CallMode mode;
  Time submitted;
  std::uint64_t first_seq = 0;
  std::uint64_t end_seq = 0;
  Reduction reduction;
  std::size_t blocks_missing = 0;
  Time last_result;
  std::uint16_t attempt = 0;
  bool calls_for_state = false;

  [[nodiscard]] bool holds(std::uint64_t seq) const { return seq >= first_seq && seq < end_seq; }
  [[nodiscard]] BlockId block(std::uint64_t seq) const {
    return {.seq = seq,
            .tensor_length = tensor.length() & max_tensor_length,
            .attempt = attempt,
            .generation = reduction.generation,
            .index = static_cast<std::uint32_t>(seq - first_seq)};
  }
};

// Functions that take a result throw a WorkerError if it is for a tensor of another length.
class CallQueue {
 public:
  CallQueue(const RunSettings& terms, ByteSize early_limit)
      : terms_{terms}, early_limit_{early_limit} {}

  void submit(Tensor tensor, CallMode mode, Time now);
  // Returns false for a result that we have already, or have no room for.
  bool accept(const Datagram& result, Time now);
  // Calls finish in the order of their submission.
  std::optional<AllReduceCall> take_finished();
  // Under `share`: what the one call sends from now on, if anything.
  void set_source(const std::optional<Tensor>& source, std::uint16_t attempt);
  void abandon();
  // Forgets all calls and results. The next call is the one that begins with that block.
  void restart_at(const BlockId& block);
  // Abandons the calls, and continues with the call after the one that holds `block`. The last
  // window of skipped blocks is still awaited, or we could run ahead of blocks that are still open.
  void skip_past(const BlockId& block, std::size_t window);
  // A block has left the root's history. Returns whether we needed it.
  bool on_gone(std::uint64_t seq);

  [[nodiscard]] bool has_result(std::uint64_t seq) const {
    return seq < lowest_missing_ || (seq < end_of_results_ && has_result_beyond_gap(seq));
  }
  [[nodiscard]] std::uint64_t results_taken() const { return results_taken_; }
  [[nodiscard]] std::uint64_t lowest_missing() const { return lowest_missing_; }
  // The first block of the call that has yet to be submitted, and that call's number.
  [[nodiscard]] std::uint64_t next_seq() const { return next_seq_; }
  [[nodiscard]] std::uint32_t next_generation() const { return next_generation_; }
  [[nodiscard]] const AllReduceCall* oldest() const {
    return calls_.empty() ? nullptr : &calls_.front();
  }
  [[nodiscard]] const AllReduceCall* call_for(std::uint64_t seq) const {
    return call_among(calls_, seq);
  }
  [[nodiscard]] bool has_room_for_early_result() const;
  [[nodiscard]] ByteSize early_bytes() const { return {early_.size() * bytes_per_early_result()}; }
  // The last of the early results that follow on without a gap, if there are any.
  [[nodiscard]] std::optional<BlockId> last_early_block() const;

 private:
  struct EarlyResult {
    Message message;
    std::vector<std::uint8_t> values;
    Time came;
  };

  // Most blocks are of the oldest call, and a deque is slow to search.
  template <class Calls>
  static auto call_among(Calls& calls, std::uint64_t seq) -> decltype(&calls.front()) {
    if (calls.empty()) return nullptr;
    if (calls.front().holds(seq)) return &calls.front();
    const auto after = std::ranges::upper_bound(calls, seq, {}, &AllReduceCall::first_seq);
    return after != calls.begin() && std::prev(after)->holds(seq) ? &*std::prev(after) : nullptr;
  }

  [[nodiscard]] std::size_t bytes_per_early_result() const;
  [[nodiscard]] bool has_result_beyond_gap(std::uint64_t seq) const;
  void apply(AllReduceCall& call, const Message& result, Bytes values, Time came) const;
  void advance();

  const RunSettings& terms_;
  ByteSize early_limit_;
  std::deque<AllReduceCall> calls_;
  std::map<std::uint64_t, EarlyResult> early_;
  std::set<std::uint64_t> skipped_but_awaited_;
  std::uint64_t results_taken_ = 0;
  std::uint64_t lowest_missing_ = 0;
  std::uint64_t end_of_results_ = 0;  // no result has this seq or a higher one; saves look-ups
  std::uint64_t next_seq_ = 0;
  std::uint32_t next_generation_ = 0;
};

}  // namespace triode

#include "triode/aggregation/worker/reduction.hpp"

#include <algorithm>

#include "triode/aggregation/wire/message.hpp"

namespace triode {

bool Reduction::overflowed() const { return std::ranges::any_of(blocks, &BlockOutcome::overflow); }

void Reduction::average(std::span<float> sums) const {
  if (block_size == 0 || blocks_in(sums.size(), block_size) != blocks.size()) {
    throw std::invalid_argument{"the tensor is not the one that was reduced"};
  }
  for (const BlockOutcome& block : blocks) {
    const auto values = sums.first(std::min(block_size, sums.size()));
    const auto contributors = static_cast<float>(block.contributors.size());
    for (float& value : values) value /= contributors;
    sums = sums.subspan(values.size());
  }
}

}  // namespace triode

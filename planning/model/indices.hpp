// Lists of indices, for visiting jobs or sessions in an order other than their own.
#pragma once

#include <numeric>
#include <vector>

#include "triode/emu_core/keyed_rng.hpp"

namespace triode::planning {

// 0, 1, ..., count - 1.
inline std::vector<std::size_t> indices(std::size_t count) {
  std::vector<std::size_t> all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

inline std::vector<std::size_t> shuffled_indices(std::size_t count, KeyedRng& rng) {
  std::vector<std::size_t> order = indices(count);
  rng.shuffle(order);
  return order;
}

}  // namespace triode::planning

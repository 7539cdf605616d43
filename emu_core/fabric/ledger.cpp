#include "triode/emu_core/fabric/ledger.hpp"

namespace triode {

void DropCounts::add(DropReason reason, std::uint64_t frames) {
  if (frames == 0) return;
  auto entry = counts_.find(reason.name());
  if (entry == counts_.end()) entry = counts_.emplace(reason.name(), 0).first;
  entry->second += frames;
}

std::uint64_t DropCounts::of(std::string_view reason) const {
  const auto entry = counts_.find(reason);
  return entry == counts_.end() ? 0 : entry->second;
}

std::uint64_t DropCounts::total() const {
  std::uint64_t sum = 0;
  for (const auto& [reason, frames] : counts_) sum += frames;
  return sum;
}

}  // namespace triode

#include "triode/planning/model/windows.hpp"

#include <algorithm>
#include <limits>
#include <queue>

namespace triode::planning {

FreeMemory::FreeMemory(const Topology& topology) : free_(topology.size()) {
  constexpr ByteSize no_limit{std::numeric_limits<std::uint64_t>::max()};
  for (std::size_t index = 0; index < free_.size(); ++index) {
    const Node& node = topology.node(NodeId{index});
    if (node.aggregates) free_[index] = node.memory.value_or(no_limit);
  }
}

bool FreeMemory::take(NodeId node, ByteSize per_block, std::size_t blocks) {
  if (per_block.bytes * blocks > at(node).bytes) return false;
  free_[node.value()].bytes -= per_block.bytes * blocks;
  return true;
}

bool FreeMemory::take(const ResourceUsage& footprint, std::size_t blocks) {
  const auto fits = [&](const auto& need) {
    return need.bytes.bytes * blocks <= at(need.node).bytes;
  };
  if (!std::ranges::all_of(footprint.memory, fits)) return false;
  for (const auto& [node, per_block] : footprint.memory) take(node, per_block, blocks);
  return true;
}

void FreeMemory::give_back(const ResourceUsage& footprint, std::size_t blocks) {
  for (const auto& [node, per_block] : footprint.memory) {
    free_[node.value()].bytes += per_block.bytes * blocks;
  }
}

std::optional<Windows> WindowChooser::choose(std::span<const ResourceUsage> footprints) {
  Windows windows;
  windows.reserve(footprints.size());
  for (const ResourceUsage& usage : footprints) {
    const Windows& candidates = model_.candidate_windows(windows.size());
    if (candidates.empty() || !free_.take(usage, candidates.front())) break;
    windows.push_back(usage.memory.empty() ? candidates.back() : candidates.front());
  }
  const bool all_fit = windows.size() == footprints.size();
  if (all_fit) raise(footprints, windows);
  for (std::size_t j = 0; j < windows.size(); ++j) free_.give_back(footprints[j], windows[j]);
  return all_fit ? std::optional{std::move(windows)} : std::nullopt;
}

void WindowChooser::raise(std::span<const ResourceUsage> footprints, Windows& windows) {
  std::priority_queue<std::pair<Seconds, std::size_t>> slowest;
  const auto enqueue = [&](std::size_t j) {
    if (windows[j] == model_.candidate_windows(j).back()) return;
    const Seconds per_block = footprints[j].round_trip() / static_cast<double>(windows[j]);
    slowest.emplace(model_.jobs()[j].for_all_blocks(per_block), j);
  };
  for (std::size_t j = 0; j < windows.size(); ++j) enqueue(j);
  while (!slowest.empty()) {
    const std::size_t j = slowest.top().second;
    slowest.pop();
    const std::size_t next = *std::ranges::upper_bound(model_.candidate_windows(j), windows[j]);
    if (!free_.take(footprints[j], next - windows[j])) continue;
    windows[j] = next;
    enqueue(j);
  }
}

}  // namespace triode::planning

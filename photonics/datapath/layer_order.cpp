#include "triode/photonics/datapath/layer_order.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "triode/emu_core/diagnostics.hpp"

namespace triode::photonics {
namespace {

// A name without its numbers, and those, each as its length and its digits so that they compare.
struct NumberedName {
  explicit NumberedName(std::string_view name) {
    while (!name.empty()) {
      const std::string_view digits = name.substr(0, name.find_first_not_of("0123456789"));
      words += digits.empty() ? name.front() : '0';
      name.remove_prefix(std::max<std::size_t>(digits.size(), 1));
      if (digits.empty()) continue;
      const auto number = digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
      numbers.emplace_back(number.size(), number);
    }
  }

  std::string words;
  std::vector<std::pair<std::size_t, std::string>> numbers;
};

struct Unplaced {
  [[nodiscard]] bool keeps_its_width() const { return inputs_of(tensor) == outputs_of(tensor); }

  NumberedName name;
  StoredTensor tensor;
};

// Whether the layer could be the first of those that are left, which are in the order of their
// numbers.
bool could_be_next(const Unplaced& layer, std::span<const Unplaced> left,
                   std::span<const StoredTensor> placed) {
  const auto alike = std::ranges::find_if(
      left, [&](const Unplaced& each) { return each.name.words == layer.name.words; });
  const std::size_t width = inputs_of(layer.tensor);
  if (&*alike != &layer || (!placed.empty() && outputs_of(placed.back()) != width)) return false;

  // In a chain, each layer but the first takes what another gives.
  const auto count = [&](auto is_such) { return std::ranges::count_if(left, is_such); };
  const auto givers = count([&](const Unplaced& each) { return outputs_of(each.tensor) == width; });
  const auto takers = count([&](const Unplaced& each) { return inputs_of(each.tensor) == width; });
  if (takers < givers) return false;
  // One that keeps this width cannot wait, unless another leads back to it.
  const auto keepers = count([&](const Unplaced& each) {
    return each.keeps_its_width() && inputs_of(each.tensor) == width;
  });
  if (!layer.keeps_its_width() && keepers > 0 && givers == keepers) return false;
  return !placed.empty() || takers > givers;
}

}  // namespace

void put_in_order(std::vector<StoredTensor>& layers) {
  std::vector<Unplaced> left;
  left.reserve(layers.size());
  for (StoredTensor& layer : std::exchange(layers, {}))
    left.push_back({NumberedName{layer.name}, std::move(layer)});
  std::ranges::sort(left, {}, [](const Unplaced& each) { return each.name.numbers; });
  const bool are_alike = std::ranges::all_of(
      left, [&](const Unplaced& each) { return each.name.words == left.front().name.words; });

  while (!left.empty()) {
    const auto is_next = [&](const Unplaced& each) {
      return are_alike ? &each == left.data() : could_be_next(each, left, layers);
    };
    if (std::ranges::count_if(left, is_next) != 1) {
      throw InputError{
          fmt::format("'{}' has no certain place among the layers; name them all alike, "
                      "as fc1.weight, fc2.weight and so on",
                      left.front().tensor.name)};
    }
    const auto next = std::ranges::find_if(left, is_next);
    layers.push_back(std::move(next->tensor));
    left.erase(next);
  }
}

}  // namespace triode::photonics

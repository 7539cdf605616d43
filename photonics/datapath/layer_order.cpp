#include "triode/photonics/datapath/layer_order.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "triode/emu_core/diagnostics.hpp"

namespace triode::photonics {
namespace {

// A name split into its text and its numbers. Each number is a digit count and the digits, so that
// numbers of any length compare correctly.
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

struct UnorderedLayer {
  [[nodiscard]] bool is_square() const { return inputs_of(tensor) == outputs_of(tensor); }

  NumberedName name;
  StoredTensor tensor;
};

// Whether `layer` could follow the `placed` layers. `left` has the unplaced ones, sorted by the
// numbers in their names.
bool could_be_next(const UnorderedLayer& layer, std::span<const UnorderedLayer> left,
                   std::span<const StoredTensor> placed) {
  const auto alike = std::ranges::find_if(
      left, [&](const UnorderedLayer& each) { return each.name.words == layer.name.words; });
  const std::size_t width = inputs_of(layer.tensor);
  if (&*alike != &layer || (!placed.empty() && outputs_of(placed.back()) != width)) return false;

  // Every layer but the first consumes a width that another layer produces.
  const auto count = [&](auto is_such) { return std::ranges::count_if(left, is_such); };
  const auto producers =
      count([&](const UnorderedLayer& each) { return outputs_of(each.tensor) == width; });
  const auto consumers =
      count([&](const UnorderedLayer& each) { return inputs_of(each.tensor) == width; });
  if (consumers < producers) return false;
  // A square layer of this width must come now, unless a later layer returns to this width.
  const auto squares = count([&](const UnorderedLayer& each) {
    return each.is_square() && inputs_of(each.tensor) == width;
  });
  if (!layer.is_square() && squares > 0 && producers == squares) return false;
  return !placed.empty() || consumers > producers;
}

}  // namespace

void sort_layers(std::vector<StoredTensor>& layers) {
  std::vector<UnorderedLayer> left;
  left.reserve(layers.size());
  for (StoredTensor& layer : std::exchange(layers, {}))
    left.push_back({NumberedName{layer.name}, std::move(layer)});
  std::ranges::sort(left, {}, [](const UnorderedLayer& each) { return each.name.numbers; });
  const bool are_alike = std::ranges::all_of(
      left, [&](const UnorderedLayer& each) { return each.name.words == left.front().name.words; });

  while (!left.empty()) {
    const auto is_next = [&](const UnorderedLayer& each) {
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

#include "triode/emu_core/measures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include "triode/emu_core/keyed_rng.hpp"

namespace triode {
namespace {

constexpr std::size_t max_measure_name = 64;
// So that sums and squares of them stay finite.
constexpr double max_magnitude = 1e100;

void require_finite(std::string_view name, double value) {
  if (std::abs(value) <= max_magnitude) return;
  throw std::invalid_argument{fmt::format("the measure '{:.64}' cannot be {}", name, value)};
}

}  // namespace

void Measures::require_room_for(std::string_view name) const {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  if (name.empty() || name.size() > max_measure_name || !std::ranges::all_of(name, is_plain)) {
    throw std::invalid_argument{fmt::format(
        "a measure's name is 1 to {} letters, digits, hyphens, underscores or dots, not '{:.80}'",
        max_measure_name, name)};
  }
  if (name == "finished_ms" || name.ends_with(".p50") || name.ends_with(".p99")) {
    throw std::invalid_argument{
        fmt::format("a measure cannot be called '{}', as a sweep has a column of that name", name)};
  }
  if (counts_.contains(name) || values_.contains(name) || distributions_.contains(name))
    throw std::invalid_argument{fmt::format("'{}' is a measure of another kind already", name)};
  if (size() == max_names)
    throw std::invalid_argument{fmt::format("there can be at most {} measures", max_names)};
}

void Measures::set(std::string_view name, double value) {
  require_finite(name, value);
  entry(values_, name) = value;
}

void Measures::sample(std::string_view name, double value) {
  require_finite(name, value);
  Distribution& all = entry(distributions_, name);
  all.min = all.count == 0 ? value : std::min(all.min, value);
  all.max = all.count == 0 ? value : std::max(all.max, value);
  all.sum += value;
  // Reservoir sampling, with draws that are the same in every run.
  if (++all.count <= max_samples_kept) {
    all.kept.push_back(value);
  } else if (const std::size_t place = KeyedRng{all.count}.below(all.count);
             place < max_samples_kept) {
    all.kept[place] = value;
  }
}

}  // namespace triode

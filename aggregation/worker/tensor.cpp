#include "triode/aggregation/worker/tensor.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "triode/emu_core/memory/vector_math.hpp"
#include "triode/emu_core/net/copy_bytes.hpp"

namespace triode {
namespace {

constexpr double min_integer = std::numeric_limits<std::int32_t>::min();
constexpr double max_integer = std::numeric_limits<std::int32_t>::max();

// The next block then comes from main memory while the protocol deals with this one.
void prefetch_start_of(Bytes rest) {
  constexpr std::size_t cache_line = 64;
  constexpr std::size_t max_misses = 24;  // about as many as a core can have outstanding
  for (std::size_t at = 0; at < std::min(rest.size(), max_misses * cache_line); at += cache_line)
    __builtin_prefetch(&rest[at]);
}

double scaled(float value, const RunSettings& terms) {
  return std::rint(static_cast<double>(value) * terms.scale);
}

}  // namespace

void Tensor::clear() const { std::ranges::fill(bytes_, 0); }

void Tensor::copy_from(const Tensor& other) const { copy_bytes(bytes_, other.bytes_); }

bool Tensor::is_like(const Tensor& other) const {
  return length_ == other.length_ && values_.index() == other.values_.index();
}

Tensor TensorBuffer::like(const Tensor& other) {
  if (!other.has_values()) return other;
  return std::visit(
      [&]<class T>(std::span<T> model) {
        if (!std::holds_alternative<std::vector<T>>(values_)) values_ = std::vector<T>{};
        auto& values = std::get<std::vector<T>>(values_);
        values.resize(model.size());
        return Tensor{std::span{values}};
      },
      other.values_);
}

Tensor TensorBuffer::of_words(std::span<const std::uint32_t> words, ValueType type) {
  const auto fill = [&]<class T>(std::vector<T>& values) {
    std::ranges::transform(words, values.begin(), [](auto word) { return static_cast<T>(word); });
    return Tensor{std::span{values}};
  };
  return type == ValueType::float32 ? fill(values_.emplace<0>(words.size()))
                                    : fill(values_.emplace<1>(words.size()));
}

std::vector<std::uint32_t> TensorBuffer::words() const {
  return std::visit(
      [](const auto& values) {
        std::vector<std::uint32_t> whole(values.size());
        std::ranges::transform(values, whole.begin(), [](auto value) {
          return value >= 0 && value < (1 << 24) ? static_cast<std::uint32_t>(value) : 0;
        });
        return whole;
      },
      values_);
}

void Tensor::require_suited_to(const RunSettings& terms) const {
  if (terms.values == ValueType::float32 && !std::holds_alternative<std::span<float>>(values_)) {
    throw std::invalid_argument{
        "this job sums float32, so it cannot take an int32 tensor; give it values = \"int32\""};
  }
  if (blocks_in(length(), terms.block) > std::numeric_limits<std::uint32_t>::max()) {
    throw std::invalid_argument{"a tensor has at most 2^32 - 1 blocks"};
  }
}

bool Tensor::overflows(const RunSettings& terms, std::size_t block) const {
  return !std::ranges::all_of(scaled_values(terms, block), [&](float value) {
    const double integer = scaled(value, terms);
    return integer >= min_integer && integer <= max_integer;
  });
}

void Tensor::encode(const RunSettings& terms, std::size_t block, MutableBytes wire) const {
  if (!has_values()) return;
  const auto floats = scaled_values(terms, block);
  if (floats.empty()) copy_swapping_words(wire, raw_bytes(terms, block));
  prefetch_start_of(
      bytes_.subspan(std::min(bytes_.size(), (block + 1) * terms.block * bytes_per_value)));
  for (std::size_t i = 0; i < floats.size(); ++i) {
    const double integer =
        std::isnan(floats[i]) ? 0 : std::clamp(scaled(floats[i], terms), min_integer, max_integer);
    store_word(wire, i, static_cast<std::uint32_t>(static_cast<std::int32_t>(integer)));
  }
}

void Tensor::decode(const RunSettings& terms, std::size_t block, Bytes wire) const {
  if (!has_values()) return;
  const auto floats = scaled_values(terms, block);
  if (floats.empty()) copy_swapping_words(raw_bytes(terms, block), wire);
  for (std::size_t i = 0; i < floats.size(); ++i) {
    floats[i] = static_cast<float>(static_cast<std::int32_t>(load_word(wire, i)) / terms.scale);
  }
}

void Tensor::fill_with_nan(const RunSettings& terms, std::size_t block) const {
  std::ranges::fill(scaled_values(terms, block), std::numeric_limits<float>::quiet_NaN());
}

std::span<float> Tensor::scaled_values(const RunSettings& terms, std::size_t block) const {
  if (terms.values != ValueType::int32) return {};
  const auto* floats = std::get_if<std::span<float>>(&values_);
  if (floats == nullptr || floats->empty()) return {};
  const auto rest = floats->subspan(block * terms.block);
  return rest.first(std::min(terms.block, rest.size()));
}

MutableBytes Tensor::raw_bytes(const RunSettings& terms, std::size_t block) const {
  const MutableBytes rest = bytes_.subspan(block * terms.block * bytes_per_value);
  return rest.first(std::min(terms.block * bytes_per_value, rest.size()));
}

}  // namespace triode

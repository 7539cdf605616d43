// A view of a caller's values, and their conversion to and from the blocks on the wire.
#pragma once

#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "triode/aggregation/wire/control.hpp"

namespace triode {

class Tensor {
 public:
  explicit Tensor(std::span<float> values)
      : values_{values}, bytes_{bytes_of(values)}, length_{values.size()} {}
  explicit Tensor(std::span<std::int32_t> values)
      : values_{values}, bytes_{bytes_of(values)}, length_{values.size()} {}

  // For simulation: a tensor with no values, which leaves the wire's bytes alone.
  static Tensor length_only(std::size_t length) {
    Tensor tensor{std::span<float>{}};
    tensor.length_ = length;
    return tensor;
  }

  [[nodiscard]] std::size_t length() const { return length_; }

  [[nodiscard]] bool is_like(const Tensor& other) const;
  void clear() const;
  // The other tensor has the same type and length.
  void copy_from(const Tensor& other) const;

  // Throws std::invalid_argument if the job cannot carry this tensor.
  void require_suited_to(const RunSettings& terms) const;

  // Whether some value of the block is beyond what an int32 job can carry.
  [[nodiscard]] bool overflows(const RunSettings& terms, std::size_t block) const;
  void encode(const RunSettings& terms, std::size_t block, MutableBytes wire) const;
  void decode(const RunSettings& terms, std::size_t block, Bytes wire) const;
  // Fills a block of floats with NaN, so that sums which overflowed cannot be mistaken for good
  // ones.
  void fill_with_nan(const RunSettings& terms, std::size_t block) const;

 private:
  friend class TensorBuffer;

  [[nodiscard]] bool has_values() const { return !bytes_.empty(); }
  // The block's floats, if they travel as scaled integers; otherwise none.
  [[nodiscard]] std::span<float> scaled_values(const RunSettings& terms, std::size_t block) const;
  [[nodiscard]] MutableBytes raw_bytes(const RunSettings& terms, std::size_t block) const;

  std::variant<std::span<float>, std::span<std::int32_t>> values_;
  MutableBytes bytes_;  // of the same values
  std::size_t length_;
};

// Owns the values of one tensor at a time.
class TensorBuffer {
 public:
  // A tensor of the other's type and length, whose values are unspecified.
  Tensor like(const Tensor& other);
  // These two convert whole numbers below 2^24, which both types hold and sum exactly.
  Tensor of_words(std::span<const std::uint32_t> words, ValueType type);
  [[nodiscard]] std::vector<std::uint32_t> words() const;

 private:
  std::variant<std::vector<float>, std::vector<std::int32_t>> values_;
};

}  // namespace triode

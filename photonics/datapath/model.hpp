// A neural network of dense layers in the datapath's form: 8-bit weights, and each layer's
// settings.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "triode/photonics/datapath/core.hpp"
#include "triode/photonics/files/safetensors.hpp"

namespace triode::photonics {

enum class Nonlinearity : std::uint8_t { none, relu };

struct Layer {
  [[nodiscard]] std::size_t words_in_a_row() const { return words_for(inputs); }
  [[nodiscard]] std::size_t address_of(std::size_t row) const {
    return weight_address + (row * words_in_a_row());
  }

  std::size_t inputs = 0;
  std::size_t outputs = 0;
  std::size_t weight_address = 0;  // in words; a row for each output, padded with zeros
  Nonlinearity nonlinearity = Nonlinearity::none;
};

class DenseModel {
 public:
  // A request and its answer each fit one datagram.
  static constexpr std::size_t max_inputs = 65'000;
  static constexpr std::size_t max_outputs = 32'000;
  static constexpr std::size_t max_layers = 256;
  static constexpr std::size_t max_words = std::size_t{1} << 22U;

  // These throw an InputError that names the file, and the tensor.
  static DenseModel load(const std::filesystem::path& path);
  DenseModel(std::vector<StoredTensor> tensors, const std::string& file);

  [[nodiscard]] std::span<const Layer> layers() const { return layers_; }
  [[nodiscard]] std::size_t inputs() const { return layers_.front().inputs; }
  [[nodiscard]] std::size_t outputs() const { return layers_.back().outputs; }

  // Set if a layer's weights are so small that quantising them is likely to cost accuracy.
  [[nodiscard]] std::optional<std::string> warning() const { return warning_; }

  [[nodiscard]] std::span<const Word> magnitudes() const { return magnitudes_; }
  [[nodiscard]] std::span<const SignWord> signs() const { return signs_; }

 private:
  // Returns the largest magnitude.
  std::uint8_t quantise(const StoredTensor& tensor, const Layer& layer, double scale);

  std::vector<Layer> layers_;
  std::optional<std::string> warning_;
  std::vector<Word> magnitudes_;
  std::vector<SignWord> signs_;
};

}  // namespace triode::photonics

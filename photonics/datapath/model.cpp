#include "triode/photonics/datapath/model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/photonics/datapath/layer_order.hpp"
#include "triode/platform/files/whole_file.hpp"

namespace triode::photonics {
namespace {

using Tensors = std::vector<StoredTensor>;

constexpr std::uint8_t min_accurate_magnitude = 32;  // five of the eight bits

InputError flaw_of(const StoredTensor& tensor, std::string_view flaw) {
  return InputError{fmt::format("'{}' {}", tensor.name, flaw)};
}

void require_dense(const StoredTensor& tensor) {
  const std::string shape = fmt::format("[{}]", fmt::join(tensor.shape, ", "));
  if (tensor.name.ends_with("bias")) {
    throw flaw_of(tensor, "is a bias, and the datapath has none; train with bias=False");
  }
  if (tensor.shape.size() != 2 || !tensor.name.ends_with("weight")) {
    throw flaw_of(tensor, fmt::format("of the shape {} is not supported: a model has only dense "
                                      "layers, each a NAME.weight of [outputs, inputs]",
                                      shape));
  }
  if (!tensor.holds_reals()) {
    throw flaw_of(tensor, fmt::format("holds {}; give F32, F16, BF16 or F64", tensor.type));
  }
  if (tensor.size() == 0 || inputs_of(tensor) > DenseModel::max_inputs ||
      outputs_of(tensor) > DenseModel::max_outputs) {
    throw flaw_of(tensor, fmt::format("has the shape {}; a layer has 1 to {} outputs, and 1 to {} "
                                      "inputs",
                                      shape, DenseModel::max_outputs, DenseModel::max_inputs));
  }
}

std::vector<Layer> layers_of(const Tensors& tensors) {
  std::vector<Layer> layers;
  std::size_t address = 0;
  for (const StoredTensor& tensor : tensors) {
    if (!layers.empty() && inputs_of(tensor) != layers.back().outputs) {
      throw flaw_of(tensor,
                    fmt::format("takes {} inputs, but '{}' before it gives {}", inputs_of(tensor),
                                tensors[layers.size() - 1].name, layers.back().outputs));
    }
    layers.push_back({.inputs = inputs_of(tensor),
                      .outputs = outputs_of(tensor),
                      .weight_address = address,
                      .nonlinearity = Nonlinearity::relu});
    address += layers.back().words_in_a_row() * layers.back().outputs;
    if (address > DenseModel::max_words) {
      throw flaw_of(tensor, fmt::format("takes the model beyond {} weights, padding included",
                                        DenseModel::max_words * word_size));
    }
  }
  layers.back().nonlinearity = Nonlinearity::none;
  return layers;
}

// One scale serves all layers, and leaves weights up to 1 as they are.
double scale_for(const Tensors& tensors) {
  double largest = 1;
  for (const StoredTensor& tensor : tensors) {
    for (std::size_t index = 0, size = tensor.size(); index < size; ++index) {
      const double weight = tensor.real_at(index);
      if (!std::isfinite(weight)) throw flaw_of(tensor, fmt::format("holds {}", weight));
      largest = std::max(largest, std::abs(weight));
    }
  }
  return brightest / largest;
}

}  // namespace

DenseModel DenseModel::load(const std::filesystem::path& path) {
  const std::string file = read_whole_file(path, max_safetensors);
  return {tensors_in(bytes_of(std::span{file}), path.string()), path.string()};
}

DenseModel::DenseModel(Tensors tensors, const std::string& file) try {
  if (tensors.empty() || tensors.size() > max_layers) {
    throw InputError{fmt::format("a model has 1 to {} layers, not {}", max_layers, tensors.size())};
  }
  std::ranges::for_each(tensors, require_dense);
  sort_layers(tensors);
  layers_ = layers_of(tensors);
  const double scale = scale_for(tensors);
  for (std::size_t index = 0; index < layers_.size(); ++index) {
    const std::uint8_t largest = quantise(tensors[index], layers_[index], scale);
    if (largest >= min_accurate_magnitude || warning_) continue;
    warning_ = fmt::format(
        "{}: the weights of '{}' reach only {} of {} levels, which costs accuracy; "
        "divide each layer by its largest weight before you save it",
        file, tensors[index].name, largest, brightest);
  }
} catch (const InputError& error) {
  throw InputError{fmt::format("{}: {}", file, error.what())};
}

std::uint8_t DenseModel::quantise(const StoredTensor& tensor, const Layer& layer, double scale) {
  std::uint8_t largest = 0;
  magnitudes_.resize(layer.address_of(layer.outputs));
  signs_.resize(magnitudes_.size());
  for (std::size_t row = 0; row < layer.outputs; ++row) {
    for (std::size_t column = 0; column < layer.inputs; ++column) {
      const double weight = std::nearbyint(scale * tensor.real_at((row * layer.inputs) + column));
      const std::size_t word = layer.address_of(row) + (column / word_size);
      magnitudes_[word][column % word_size] = static_cast<std::uint8_t>(std::abs(weight));
      signs_[word][column % word_size] = weight < 0 ? -1 : 1;
      largest = std::max(largest, magnitudes_[word][column % word_size]);
    }
  }
  return largest;
}

}  // namespace triode::photonics

#include "triode/photonics/datapath/model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>
#include <utility>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/files/whole_file.hpp"

namespace triode::photonics {
namespace {

using Tensors = std::vector<StoredTensor>;

std::size_t inputs_of(const StoredTensor& tensor) { return tensor.shape[1]; }
std::size_t outputs_of(const StoredTensor& tensor) { return tensor.shape[0]; }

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
  if (tensor.size() == 0 || inputs_of(tensor) > DenseModel::most_inputs ||
      outputs_of(tensor) > DenseModel::most_outputs) {
    throw flaw_of(tensor, fmt::format("has the shape {}; a layer has 1 to {} outputs, and 1 to {} "
                                      "inputs",
                                      shape, DenseModel::most_outputs, DenseModel::most_inputs));
  }
}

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

// The first layer takes what no other gives, and each later one is the only one that fits.
void order_by_shape(Tensors& tensors) {
  std::multiset<std::size_t> given;
  for (const StoredTensor& tensor : tensors) given.insert(outputs_of(tensor));
  for (auto place = tensors.begin(); place != tensors.end(); ++place) {
    const auto fits = [&](const StoredTensor& tensor) {
      if (place != tensors.begin()) return inputs_of(tensor) == outputs_of(*std::prev(place));
      return given.count(inputs_of(tensor)) == (inputs_of(tensor) == outputs_of(tensor) ? 1 : 0);
    };
    if (std::count_if(place, tensors.end(), fits) != 1) {
      throw flaw_of(*place,
                    "has no certain place among the layers; number them, as in "
                    "fc1.weight and fc2.weight");
    }
    std::iter_swap(place, std::find_if(place, tensors.end(), fits));
  }
}

// The file's own order means nothing: its writer sorts the names as text.
void put_in_order(Tensors& tensors) {
  const std::string words = NumberedName{tensors.front().name}.words;
  const auto is_alike = [&](const StoredTensor& each) {
    return NumberedName{each.name}.words == words;
  };
  if (std::ranges::all_of(tensors, is_alike)) {
    std::ranges::sort(tensors, {},
                      [](const StoredTensor& each) { return NumberedName{each.name}.numbers; });
  } else {
    order_by_shape(tensors);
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
    if (address > DenseModel::most_words) {
      throw flaw_of(tensor, fmt::format("takes the model beyond {} weights, padding included",
                                        DenseModel::most_words * word_size));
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
  const std::string file = read_whole_file(path, largest_safetensors);
  return {tensors_in(bytes_of(std::span{file}), path.string()), path.string()};
}

DenseModel::DenseModel(Tensors tensors, const std::string& file) try {
  if (tensors.empty() || tensors.size() > most_layers) {
    throw InputError{
        fmt::format("a model has 1 to {} layers, not {}", most_layers, tensors.size())};
  }
  std::ranges::for_each(tensors, require_dense);
  put_in_order(tensors);
  layers_ = layers_of(tensors);
  const double scale = scale_for(tensors);
  for (std::size_t index = 0; index < layers_.size(); ++index) {
    quantise(tensors[index], layers_[index], scale);
  }
} catch (const InputError& error) {
  throw InputError{fmt::format("{}: {}", file, error.what())};
}

void DenseModel::quantise(const StoredTensor& tensor, const Layer& layer, double scale) {
  magnitudes_.resize(layer.weight_address + (layer.words_in_a_row() * layer.outputs));
  signs_.resize(magnitudes_.size());
  for (std::size_t row = 0; row < layer.outputs; ++row) {
    for (std::size_t column = 0; column < layer.inputs; ++column) {
      const double weight = std::nearbyint(scale * tensor.real_at((row * layer.inputs) + column));
      const std::size_t word =
          layer.weight_address + (row * layer.words_in_a_row()) + (column / word_size);
      magnitudes_[word][column % word_size] = static_cast<std::uint8_t>(std::abs(weight));
      signs_[word][column % word_size] = weight < 0 ? -1 : 1;
    }
  }
}

}  // namespace triode::photonics

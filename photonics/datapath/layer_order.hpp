// Works out the order of a model's layers from the names and shapes of its tensors.
#pragma once

#include <vector>

#include "triode/photonics/files/safetensors.hpp"

namespace triode::photonics {

// The dimensions of a dense layer's weight matrix.
inline std::size_t outputs_of(const StoredTensor& tensor) { return tensor.shape[0]; }
inline std::size_t inputs_of(const StoredTensor& tensor) { return tensor.shape[1]; }

// The order in a file is meaningless, because writers sort names as text. Names that differ only in
// their numbers are ordered by those, and the rest by their shapes. Throws an InputError if the
// order is ambiguous.
void sort_layers(std::vector<StoredTensor>& layers);

}  // namespace triode::photonics

#pragma once

#include <vector>

#include "triode/photonics/files/safetensors.hpp"

namespace triode::photonics {

// Of a dense layer's weights.
inline std::size_t outputs_of(const StoredTensor& tensor) { return tensor.shape[0]; }
inline std::size_t inputs_of(const StoredTensor& tensor) { return tensor.shape[1]; }

// A file's own order means nothing, as its writer sorts the names as text. So names that differ
// only in their numbers go by those, and the rest by their shapes. Throws an InputError if that
// leaves a doubt.
void put_in_order(std::vector<StoredTensor>& layers);

}  // namespace triode::photonics

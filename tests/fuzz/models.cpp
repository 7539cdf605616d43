// Any bytes, as a safetensors file: they give a model that runs, or an InputError that names it.
#include <cstdlib>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/photonics/datapath/datapath.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace triode::photonics;
  try {
    const DenseModel model{tensors_in({data, size}, "memory"), "memory"};
    const std::vector<std::uint8_t> input(model.inputs(), brightest);
    const Inference inference = Datapath{{}}.infer(model, input, triode::KeyedRng{1});
    if (inference.outputs.size() != model.outputs()) std::abort();
  } catch (const triode::InputError& error) {
    if (!std::string_view{error.what()}.starts_with("memory:")) std::abort();
  }
  return 0;
}

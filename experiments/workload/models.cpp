#include "triode/experiments/workload/models.hpp"

#include <ranges>

#include "triode/platform/formats/settings.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

// A model's parameter tensors, in the order of its forward pass.
class Parameters {
 public:
  void add(std::size_t length) { tensors_.push_back({length, length}); }
  // A look-up takes no arithmetic to speak of.
  void add_embedding(std::size_t length) { tensors_.push_back({length, 0}); }
  void add_linear(std::size_t inputs, std::size_t outputs) {
    add(inputs * outputs);
    add(outputs);
  }
  void add_layer_norm(std::size_t width) {
    add(width);
    add(width);
  }
  // For an output layer that shares the weights of an embedding, which is ready only at the end.
  void add_shared(std::size_t length) { tensors_.push_back({0, length}); }

  // As DistributedDataParallel fills them: in the order of the backward pass, each until it reaches
  // its cap. The forward pass takes the first third of the time, and each tensor of the backward
  // pass takes time in proportion to its arithmetic.
  [[nodiscard]] std::vector<Bucket> buckets() const {
    constexpr std::size_t first_cap = mebibytes(1).bytes / bytes_per_value;
    constexpr std::size_t cap = mebibytes(25).bytes / bytes_per_value;
    double all_work = 0;
    for (const Tensor& tensor : tensors_) all_work += static_cast<double>(tensor.work);
    std::vector<Bucket> all(1);
    double work_done = 0;
    for (const Tensor& tensor : tensors_ | std::views::reverse) {
      if (all.back().length >= (all.size() == 1 ? first_cap : cap)) all.emplace_back();
      work_done += static_cast<double>(tensor.work);
      all.back().length += tensor.length;
      all.back().ready = (1 + (2 * work_done / all_work)) / 3;
    }
    return all;
  }

 private:
  struct Tensor {
    std::size_t length;
    std::size_t work;  // multiplications for each token
  };

  std::vector<Tensor> tensors_;
};

// The encoder of Devlin et al. (2019), with its pooler: 335,141,888 parameters.
ModelPreset bert_large() {
  constexpr std::size_t width = 1024;
  Parameters model;
  for (const std::size_t rows : {30'522U, 512U, 2U}) model.add_embedding(rows * width);
  model.add_layer_norm(width);
  for (int layer = 0; layer < 24; ++layer) {
    for (int projection = 0; projection < 4; ++projection) model.add_linear(width, width);
    model.add_layer_norm(width);
    model.add_linear(width, 4 * width);
    model.add_linear(4 * width, width);
    model.add_layer_norm(width);
  }
  model.add_linear(width, width);
  return {140ms, model.buckets()};
}

// The smallest model of Radford et al. (2019): 124,439,808 parameters.
ModelPreset gpt2() {
  constexpr std::size_t width = 768;
  constexpr std::size_t vocabulary = 50'257;
  Parameters model;
  for (const std::size_t rows : {vocabulary, std::size_t{1024}}) model.add_embedding(rows * width);
  for (int layer = 0; layer < 12; ++layer) {
    model.add_layer_norm(width);
    model.add_linear(width, 3 * width);
    model.add_linear(width, width);
    model.add_layer_norm(width);
    model.add_linear(width, 4 * width);
    model.add_linear(4 * width, width);
  }
  model.add_layer_norm(width);
  model.add_shared(vocabulary * width);
  return {50ms, model.buckets()};
}

// The smallest model of Touvron et al. (2023): 6,738,415,616 parameters.
ModelPreset llama_7b() {
  constexpr std::size_t width = 4096;
  constexpr std::size_t vocabulary = 32'000;
  Parameters model;
  model.add_embedding(vocabulary * width);
  for (int layer = 0; layer < 32; ++layer) {
    model.add(width);
    for (int projection = 0; projection < 4; ++projection) model.add(width * width);
    model.add(width);
    for (int projection = 0; projection < 3; ++projection) model.add(width * 11'008);
  }
  model.add(width);
  model.add(vocabulary * width);
  return {1400ms, model.buckets()};
}

// The sizes are about those of the float32 parameters.
template <std::size_t Megabytes, int Milliseconds>
ModelPreset one_tensor() {
  return {Milliseconds * 1ms, {{.length = Megabytes * 1'000'000 / bytes_per_value}}};
}

// Every compute time is an assumption.
constexpr auto presets =
    std::to_array<Keyword<ModelPreset (*)()>>({{"resnet50", one_tensor<98, 100>},
                                               {"densenet161", one_tensor<109, 240>},
                                               {"vgg11", one_tensor<507, 560>},
                                               {"gpt2", gpt2},
                                               {"bert-large", bert_large},
                                               {"llama-7b", llama_7b}});

}  // namespace

ModelPreset ModelPreset::named(std::string_view name) { return choose(name, presets)(); }

}  // namespace triode

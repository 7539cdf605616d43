#include "triode/photonics/datapath/datapath.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace triode::photonics {
namespace {

constexpr Word dark{};

// Sixteen products cannot overflow 16 bits, in which this is a few vector instructions.
std::int16_t signed_sum(WordView products, const SignWord& signs) {
  std::int16_t sum = 0;
  for (std::size_t lane = 0; lane < word_size; ++lane) {
    sum = static_cast<std::int16_t>(sum + (products[lane] * signs[lane]));
  }
  return sum;
}

}  // namespace

Duration DatapathSettings::time_of(Cycles cycles) const {
  const auto samples = static_cast<double>(cycles.count * word_size);
  return std::chrono::round<Duration>(
      std::chrono::duration<double>{samples / static_cast<double>(sample_rate.hertz)});
}

std::size_t Inference::best() const {
  return static_cast<std::size_t>(std::ranges::max_element(outputs) - outputs.begin());
}

Datapath::Datapath(const DatapathSettings& settings)
    : settings_{settings},
      channels_(settings.wavelengths, Channel{.light = Wavelength{settings.optical_delay}}) {}

Inference Datapath::infer(const DenseModel& model, Bytes input, const KeyedRng& noise) {
  if (input.size() != model.inputs()) throw std::invalid_argument{"an input has the wrong size"};
  model_ = &model;
  layers_left_ = model.layers();
  noise_ = noise;
  dot_products_.assign(input.begin(), input.end());
  begin_layer();

  Cycles cycles;
  for (; !layers_left_.empty(); ++cycles.count) {
    transmit();
    ++cycle_;
    receive();
  }
  return {.outputs = dot_products_, .cycles = cycles};
}

void Datapath::begin_layer() {
  layer_ = layers_left_.front();
  activations_.assign(layer_.words_in_a_row(), dark);
  for (std::size_t index = 0; index < dot_products_.size(); ++index) {
    activations_[index / word_size][index % word_size] =
        static_cast<std::uint8_t>(dot_products_[index]);
  }
  dot_products_.resize(layer_.outputs);

  const std::size_t passes = (layer_.outputs + channels_.size() - 1) / channels_.size();
  preamble_.load(preamble_words);
  weight_streamer_.load(layer_.words_in_a_row() * passes);
  pass_.load(layer_.words_in_a_row());
  activation_replay_.load(passes);
  detector_.arm();
  integrator_.load(layer_.words_in_a_row());
  layer_buffer_.load(layer_.outputs);

  for (Channel& channel : channels_from(0)) channel.light.darken();
  cycle_ = 0;
  next_sample_.reset();
  sends_preamble_ = true;
}

void Datapath::start_streams() {
  sends_preamble_ = false;
  streams_weights_ = replays_activations_ = true;
}

std::span<Datapath::Channel> Datapath::channels_from(std::size_t row) {
  return std::span{channels_}.first(std::min(channels_.size(), layer_.outputs - row));
}

void Datapath::transmit() {
  if (sends_preamble_) {
    channels_.front().light.modulate(cycle_, preamble_word, preamble_word);
    preamble_.count();
    return;
  }
  const Word& activations = replays_activations_ ? activations_[pass_.counted()] : dark;
  const std::size_t row = activation_replay_.counted() * channels_.size();
  std::size_t address = layer_.address_of(row) + pass_.counted();
  for (Channel& channel : channels_from(row)) {
    channel.light.modulate(cycle_, activations,
                           streams_weights_ ? model_->magnitudes()[address] : dark);
    address += layer_.words_in_a_row();
  }
  if (streams_weights_) weight_streamer_.count();
  if (replays_activations_) pass_.count();
}

// The wavelengths share one fibre, so the first one's preamble aligns them all.
void Datapath::receive() {
  const std::size_t converted = cycle_ * word_size;
  if (!next_sample_) {
    detector_.inspect(channels_.front().light.detect(converted - word_size));
    return;
  }
  if (*next_sample_ + word_size > converted) return;
  const std::size_t sample = std::exchange(*next_sample_, *next_sample_ + word_size);

  const std::size_t row = layer_buffer_.counted();
  std::size_t address = layer_.address_of(row) + integrator_.counted();
  for (Channel& channel : channels_from(row)) {
    channel.sum += signed_sum(channel.light.detect(sample), model_->signs()[address]);
    address += layer_.words_in_a_row();
  }
  integrator_.count();
}

void Datapath::emit_dot_products() {
  for (Channel& channel : channels_from(layer_buffer_.counted())) {
    dot_products_[layer_buffer_.counted()] = std::exchange(channel.sum, 0);
    layer_buffer_.count();
  }
}

void Datapath::end_layer() {
  if (layer_.nonlinearity == Nonlinearity::relu) {
    for (std::int32_t& value : dot_products_) value = std::max(value, 0);
  }
  normalise(dot_products_);
  if (settings_.noise > 0) add_noise(dot_products_, settings_.noise, noise_);
  layers_left_ = layers_left_.subspan(1);
  if (!layers_left_.empty()) begin_layer();
}

}  // namespace triode::photonics

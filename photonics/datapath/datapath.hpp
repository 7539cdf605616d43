// Lightning's datapath, a cycle at a time. No controller steps through the layers: count-action
// units start and stop one another, and a model is only a list of their targets.
//
//   activation replay ─┐                          ┌─► preamble detector
//                      ├─► modulators ─► light ───┤        │ aligns
//   weight streamer ───┘                          └─► integrator ─► layer buffer ─► next layer
//
// All wavelengths carry the same activations, each against the weights of a different output.
#pragma once

#include <optional>
#include <vector>

#include "triode/emu_core/pinned.hpp"
#include "triode/photonics/datapath/model.hpp"
#include "triode/photonics/datapath/preamble.hpp"

namespace triode::photonics {

// docs/photonics/inference.md gives the source of each default.
struct DatapathSettings {
  [[nodiscard]] Duration time_of(Cycles cycles) const;

  Frequency sample_rate{4'055'000'000};
  std::size_t wavelengths = 1;
  std::size_t optical_delay = 300;  // in samples
  double noise = 0;                 // sigma, on the scale of 0 to 255
};

struct Inference {
  // The predicted class: the index of the largest output, or of the first if several tie.
  [[nodiscard]] std::size_t best() const;

  std::vector<std::int32_t> outputs;
  Cycles cycles;
};

class Datapath : Pinned {
 public:
  explicit Datapath(const DatapathSettings& settings);

  // `input` must have the model's size.
  Inference infer(const DenseModel& model, Bytes input, const KeyedRng& noise);

 private:
  struct Channel {
    Wavelength light;
    std::int32_t sum = 0;
  };

  void begin_layer();
  void transmit();
  void receive();

  void start_streams();
  void emit_dot_products();
  void end_layer();

  // The wavelengths in use during the pass that starts at `row`. The last pass may need fewer.
  [[nodiscard]] std::span<Channel> channels_from(std::size_t row);

  DatapathSettings settings_;
  std::vector<Channel> channels_;

  const DenseModel* model_ = nullptr;
  std::span<const Layer> layers_left_;
  Layer layer_;
  KeyedRng noise_{0};
  std::size_t cycle_ = 0;  // of the layer
  std::vector<Word> activations_;
  std::vector<std::int32_t> dot_products_;

  bool sends_preamble_ = false;
  bool streams_weights_ = false;
  bool replays_activations_ = false;
  std::optional<std::size_t> next_sample_;  // to read, once the preamble has been detected

  CountAction preamble_{[this] { start_streams(); }};
  CountAction weight_streamer_{[this] { streams_weights_ = false; }};
  CountAction pass_{[this] { activation_replay_.count(); }};
  CountAction activation_replay_{[this] { replays_activations_ = false; }};
  PreambleDetector detector_{
      [this](std::size_t rotation) { next_sample_ = (cycle_ * word_size) + rotation; }};
  CountAction integrator_{[this] { emit_dot_products(); }};
  CountAction layer_buffer_{[this] { end_layer(); }};
};

}  // namespace triode::photonics

// A queueing model of accelerators that serve large neural networks, which are given only as layer
// shapes. No inference is run and nothing is measured: docs/photonics/serving.md has the
// assumptions.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "triode/photonics/serving/accelerator_cores.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode::photonics {

struct DotProducts {
  std::uint64_t length = 0;
  std::uint64_t count = 0;
};

struct ModelShape {
  [[nodiscard]] double multiplications() const;

  std::string name;
  ByteSize input;
  std::size_t depth = 0;  // the layers for which an accelerator's `layer_latency` counts
  // A layer begins when the one before has ended. Its own parts run side by side.
  std::vector<std::vector<DotProducts>> layers;
};

struct Joules {
  double count = 0;
};

struct Watts {
  double count = 0;
};

struct Accelerator {
  // The delay before a request's first layer can begin.
  [[nodiscard]] Seconds latency_of(const ModelShape& model) const;
  [[nodiscard]] Joules energy_of(const ModelShape& model) const;

  std::string name;
  std::size_t cores = 0;
  Frequency clock;
  Watts power;
  std::size_t powered_cores = 0;  // among which the power is shared
  Duration layer_latency{};
  std::map<std::string, Duration> latencies;  // by model
};

struct ServingOutcome {
  std::vector<std::vector<Seconds>> serve_times;  // by model
  Seconds span{};  // total length of the runs, each up to its last answer
};

struct ServingStudy {
  static constexpr std::size_t version = 1;

  // Throws an InputError.
  static ServingStudy read(const Settings& file);

  // Assumes that requests are spread uniformly over the models.
  [[nodiscard]] double requests_a_second(BitRate load) const;
  // The share of the cores' time that the load asks for. From 1 on, the queue grows without end.
  [[nodiscard]] double utilisation(const Accelerator& accelerator, BitRate load) const;
  // Every accelerator and every load gets the same sequence of requests.
  [[nodiscard]] ServingOutcome serve(const Accelerator& accelerator, BitRate load) const;

  std::vector<Accelerator> accelerators;  // the others are compared with the first
  std::vector<ModelShape> models;
  std::vector<BitRate> loads;  // of the requests' inputs
  std::size_t requests = 100;  // in a run, which starts with idle cores
  std::size_t runs = 10;
  std::uint64_t shortest_task = 2048;  // shorter dot products are regrouped to this length
  std::uint64_t seed = 1;
};

}  // namespace triode::photonics

#include "triode/photonics/serving/study.hpp"

#include <algorithm>
#include <cmath>
#include <queue>
#include <tuple>

#include "triode/emu_core/keyed_rng.hpp"

namespace triode::photonics {
namespace {

// A request whose next layer is ready.
struct ReadyRequest {
  bool operator>(const ReadyRequest& other) const {
    return std::tie(ready, request) > std::tie(other.ready, other.request);
  }

  Seconds ready;
  std::size_t request;
  Seconds arrival;
  std::size_t model;
  std::size_t layer = 0;
};

using ReadyQueue = std::priority_queue<ReadyRequest, std::vector<ReadyRequest>, std::greater<>>;

DotProducts regrouped(DotProducts part, std::uint64_t shortest) {
  if (part.length >= shortest) return part;
  return {.length = shortest, .count = ((part.length * part.count) + shortest - 1) / shortest};
}

double multiplications_a_second(std::size_t cores, Frequency clock) {
  return static_cast<double>(cores) * static_cast<double>(clock.hertz);
}

template <class Measure>
double mean_over(const std::vector<ModelShape>& models, Measure measure) {
  double sum = 0;
  for (const ModelShape& model : models) sum += std::invoke(measure, model);
  return sum / static_cast<double>(models.size());
}

}  // namespace

double ModelShape::multiplications() const {
  double sum = 0;
  for (const auto& layer : layers) {
    for (const auto& [length, count] : layer) sum += static_cast<double>(length * count);
  }
  return sum;
}

Seconds Accelerator::latency_of(const ModelShape& model) const {
  const auto own = latencies.find(model.name);
  return (layer_latency * model.depth) + (own != latencies.end() ? own->second : Duration{});
}

Joules Accelerator::energy_of(const ModelShape& model) const {
  return {model.multiplications() * power.count / multiplications_a_second(powered_cores, clock)};
}

double ServingStudy::requests_a_second(BitRate load) const {
  const auto bits = [](const ModelShape& model) {
    return 8 * static_cast<double>(model.input.bytes);
  };
  return static_cast<double>(load.bits_per_second) / mean_over(models, bits);
}

double ServingStudy::utilisation(const Accelerator& accelerator, BitRate load) const {
  return requests_a_second(load) * mean_over(models, &ModelShape::multiplications) /
         multiplications_a_second(accelerator.cores, accelerator.clock);
}

ServingOutcome ServingStudy::serve(const Accelerator& accelerator, BitRate load) const {
  const Seconds mean_gap{1 / requests_a_second(load)};
  const Seconds tick{1 / static_cast<double>(accelerator.clock.hertz)};
  ServingOutcome outcome{.serve_times = std::vector<std::vector<Seconds>>(models.size())};
  for (std::size_t run = 0; run < runs; ++run) {
    KeyedRng rng{seed, run};
    ReadyQueue queue;
    Seconds now{};
    for (std::size_t request = 0; request < requests; ++request) {
      now -= mean_gap * std::log1p(-rng.share());
      const std::size_t model = rng.below(models.size());
      queue.push({now + accelerator.latency_of(models[model]), request, now, model});
    }

    AcceleratorCores cores{accelerator.cores};
    while (!queue.empty()) {
      ReadyRequest next = queue.top();
      queue.pop();
      now = next.ready;
      const auto& layers = models[next.model].layers;
      if (next.layer == layers.size()) {
        outcome.serve_times[next.model].push_back(now - next.arrival);
        continue;
      }
      for (const DotProducts& part : layers[next.layer++]) {
        const auto [length, count] = regrouped(part, shortest_task);
        next.ready =
            std::max(next.ready, cores.schedule(now, count, tick * static_cast<double>(length)));
      }
      queue.push(next);
    }
    outcome.span += now;
  }
  return outcome;
}

}  // namespace triode::photonics

// The workloads that a job's `model` can name. docs/stragglers/workloads.md gives their sources.
#pragma once

#include "triode/experiments/workload/workload.hpp"

namespace triode {

struct ModelPreset {
  // Throws an InputError that suggests another name.
  static ModelPreset named(std::string_view name);

  Duration compute{};
  std::vector<Bucket> buckets;
};

}  // namespace triode

// `triode sweep`: simulates a scenario over many settings and seeds.
#pragma once

#include "triode/experiments/sweep/result_tables.hpp"
#include "triode/experiments/sweep/shard.hpp"

namespace triode {

struct SweepOptions {
  std::filesystem::path triode;  // the command that makes each run
  std::filesystem::path scenario;
  std::vector<std::string> overrides;
  SweepDesign design;
  std::filesystem::path folder;
  SweepShard shard;
  std::size_t processes = 1;
  std::optional<std::string> figure;  // to draw at the end
  std::function<void(std::size_t done, std::size_t runs)> on_progress;
};

// What sweep.json holds.
struct SweepDescription {
  int version = results_version;
  std::string triode, sources, scenario;
  std::vector<std::string> set;
  std::vector<SweepAxis> varied;
  std::uint64_t first_seed = 0, seeds = 0;
  TRIODE_JSON_FIELDS(version, triode, sources, scenario, set, varied, first_seed, seeds)
};

struct SweepReport {
  Inlined<SweepDescription> description;
  std::string folder;
  std::uint64_t pending = 0;
  std::vector<PointSummary> points;
  std::size_t made = 0, kept = 0;
  Omittable<std::string> error;               // if any run failed
  Omittable<std::vector<std::string>> files;  // of the figures
  TRIODE_JSON_FIELDS(description, folder, pending, points, made, kept, error, files)
};

// Makes those of the shard's runs that the folder lacks, and then the tables of all that it has.
// Each run is a process, so that a policy that crashes fails only its own row. It is an InputError
// if no point can run at all.
SweepReport sweep(const SweepOptions& options);

}  // namespace triode

// Where a sweep keeps its runs. docs/stragglers/sweeps.md describes the files.
//
// A run is named by a digest of its whole scenario, the files that it reads, and Triode's sources.
// So a sweep that is resumed, widened or sharded finds the runs that it shares with another, and
// never takes a stale one.
#pragma once

#include "triode/experiments/scenario/scenario_report.hpp"

namespace triode {

// As much of a run's report as the tables need. One that could not start has only an error.
struct StoredRun {
  struct SwitchCounters {
    std::string name;
    Omittable<std::map<std::string, std::uint64_t>> counters;
    TRIODE_JSON_FIELDS(name, counters)
  };

  Omittable<std::vector<JobReport>> jobs;
  Omittable<std::uint64_t> network_bytes, grain;
  Omittable<std::string> error;
  Omittable<std::vector<SwitchCounters>> switches;
  Omittable<std::vector<AppReport>> apps;
  TRIODE_JSON_FIELDS(jobs, network_bytes, grain, error, switches, apps)
};

class ResultsFolder {
 public:
  explicit ResultsFolder(std::filesystem::path path) : path_{std::move(path)} {}

  // Where a scenario in `runs` will find its copy of a file. The file is read now.
  std::filesystem::path adopt(const std::filesystem::path& file);
  // Makes the folder, and those copies. Until then nothing is written. Throws an InputError.
  void create() const;

  [[nodiscard]] static std::string id_of(std::string_view scenario);
  // These two paths are relative to the folder.
  [[nodiscard]] static std::filesystem::path scenario_file(const std::string& id);
  [[nodiscard]] static std::filesystem::path report_file(const std::string& id);

  // Nothing, if the run's report is missing or damaged.
  [[nodiscard]] std::optional<StoredRun> report_of(const std::string& id) const;
  void write(const std::filesystem::path& file, std::string_view text) const;
  // It also marks the folder as a sweep's.
  [[nodiscard]] std::filesystem::path lock_file() const { return path_ / "runs" / "triode.lock"; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  std::map<std::filesystem::path, std::filesystem::path> copies_;  // by original
  std::map<std::filesystem::path, std::string> contents_;          // by copy
};

}  // namespace triode

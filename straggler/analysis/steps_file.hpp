// Writes each rank's compute time in each step as CSV, in the form that a scenario's `trace` reads.
// docs/captures/analysis.md lists the columns.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string_view>

#include "triode/platform/files/safe_file.hpp"
#include "triode/straggler/analysis/records.hpp"

namespace triode {

// A compute time runs from the last result of one generation to the rank's first contribution to
// the next.
class StepsFile {
 public:
  static constexpr std::size_t version = 1;

  explicit StepsFile(const std::filesystem::path& path);

  void on_generation(const GenerationRecord& record);
  void commit();
  [[nodiscard]] SafeFile& file() { return file_; }

 private:
  // A rank that was left out sends nothing until it is back, so its time is known only roughly.
  struct Absence {
    std::uint32_t step;
    Time began;
    Time likely_end;  // the middle of the last generation that it missed
  };

  struct Job {
    std::uint64_t run = 0;
    std::optional<Ipv4Address> root;
    std::optional<Time> last_result;
    std::map<Rank, Absence> absences;
  };

  void end_absence(JobKey key, Job& job, Rank rank);
  void end_all_absences(JobKey key, Job& job);
  void write(JobKey key, const Job& job, std::uint32_t step, Rank rank,
             std::optional<Duration> time, std::string_view source);

  SafeFile file_;
  std::map<JobKey, Job> jobs_;
};

}  // namespace triode

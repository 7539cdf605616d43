// Writes an analysis as CSV, with a row for each rank in each generation. docs/captures/analysis.md
// lists the columns.
#pragma once

#include <filesystem>

#include "triode/platform/files/safe_file.hpp"
#include "triode/straggler/analysis/records.hpp"

namespace triode {

class RecordsFile final : public AnalysisSink {
 public:
  explicit RecordsFile(const std::filesystem::path& path);

  void on_generation(const GenerationRecord& record) override;
  // Each row names its episode.
  void on_episode(const StragglerEpisode& /*episode*/) override {}

  [[nodiscard]] SafeFile& file() { return file_; }

 private:
  SafeFile file_;
};

}  // namespace triode

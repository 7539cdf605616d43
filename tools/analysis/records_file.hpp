#pragma once

#include "triode/emu_core/files/safe_file.hpp"
#include "triode/emu_core/files/settings.hpp"
#include "triode/straggler/analysis/records.hpp"

namespace triode {

inline constexpr auto punctuality_words =
    std::to_array<Choice<Punctuality>>({{"on_time", Punctuality::on_time},
                                        {"late", Punctuality::late},
                                        {"missed", Punctuality::missed},
                                        {"unknown", Punctuality::unknown}});

// CSV with a row for each rank in each generation. docs/analysis.md lists the columns.
class RecordsFile final : public Findings {
 public:
  explicit RecordsFile(const std::filesystem::path& path);

  void on_generation(const GenerationRecord& record) override;
  // Each row names its episode.
  void on_episode(const Episode& /*episode*/) override {}

  [[nodiscard]] SafeFile& file() { return file_; }

 private:
  SafeFile file_;
};

}  // namespace triode

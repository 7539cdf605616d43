// A switch's config file. docs/configuration.md lists its keys.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "triode/chip/programs/bridge.hpp"
#include "triode/chip/switch.hpp"
#include "triode/emu_core/files/settings.hpp"
#include "triode/straggler/analysis/analysis.hpp"
#include "triode/tools/switch/adder.hpp"
#include "triode/tools/switch/job_config.hpp"
#include "triode/tools/switch/lightning_config.hpp"
#include "triode/tools/switch/port_config.hpp"

namespace triode {

enum class StockProgram : std::uint8_t { wire, bridge, aggregate, lightning };

inline constexpr auto program_words =
    std::to_array<Choice<StockProgram>>({{"wire", StockProgram::wire},
                                         {"bridge", StockProgram::bridge},
                                         {"aggregate", StockProgram::aggregate},
                                         {"lightning", StockProgram::lightning}});
inline constexpr auto timing_words =
    std::to_array<Choice<Timing>>({{"fast", Timing::fast}, {"chip", Timing::chip}});
inline constexpr Range<ByteSize> memory_range{ByteSize{0}, mebibytes(1U << 20U)};

// `aggregation_rate` and `aggregation_latency`, as far as the table has them.
AdderSettings read_adder(const Settings& table, AdderSettings adder);

// Where a config comes from: the arguments that `run` and `replay` share.
struct ConfigSource {
  std::optional<std::filesystem::path> file;
  std::optional<SettingsText> text;  // that file's, or a recording's
  std::vector<std::string> overrides;
  std::optional<std::string> program;
  // As overrides, but for keys that have no value: the defaults of the day, for a recording.
  std::vector<std::string> defaults;
  std::optional<std::filesystem::path> plan;  // from which the text was made
};

struct OwnProgram {
  std::filesystem::path library;
  Settings options;
};

struct SwitchConfig {
  // Throws an InputError.
  static SwitchConfig load(const ConfigSource& source);

  [[nodiscard]] AnalysisSettings analysis_settings() const;
  // For ConfigSource::defaults, so that no later change of a default changes a replay.
  [[nodiscard]] std::vector<std::string> settings_in_use() const;

  ConfigSource source;
  std::vector<std::string> warnings;  // of settings that are idle, or surely not meant
  std::variant<StockProgram, OwnProgram> program = StockProgram::bridge;
  SwitchSettings core;
  std::vector<JobConfig> jobs;
  photonics::LightningSettings lightning;
  std::vector<std::filesystem::path> model_files;
  PortConfigs ports;
  std::optional<AdderSettings> adder;
  std::optional<ByteSize> memory;  // for all jobs' blocks
  std::string fabric;              // the digest of a plan's topology, if it is a node of one
  std::uint64_t seed = 1;          // for loss, jitter and noise
};

}  // namespace triode

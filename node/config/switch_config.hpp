// A switch's config file, once it is read. load_switch_config() reads one.
#pragma once

#include "triode/node/config/port_config.hpp"
#include "triode/node/config/stored_defaults.hpp"
#include "triode/planning/topology/topology.hpp"
#include "triode/platform/formats/files_in_use.hpp"
#include "triode/straggler/analysis/analysis.hpp"

namespace triode {

class ProgramInstance;
struct SwitchConfig;

inline constexpr auto timing_words =
    std::to_array<Keyword<Timing>>({{"fast", Timing::fast}, {"chip", Timing::chip}});
inline constexpr Range<ByteSize> memory_range{ByteSize{0}, mebibytes(1U << 20U)};

// Where a config comes from: the arguments that `run` and `replay` share.
struct ConfigSource {
  std::optional<std::filesystem::path> file;
  std::optional<SettingsText> text;  // that file's, or a recording's
  std::vector<std::string> overrides;
  std::optional<std::string> program;
  // As "key=value", for keys that have no value: the defaults with which a recording was made.
  std::vector<std::string> defaults;
  std::optional<std::filesystem::path> plan;  // from which the text was made
};

// A library of the user's that the config would have the switch run.
struct UserCode {
  enum class Kind : std::uint8_t { program, policy };

  Kind kind;
  std::string name;  // as the config gives it
};

// The program that the config chose, and what the rest of the node must know of it.
struct ProgramConfig {
  std::function<std::unique_ptr<ProgramInstance>(const SwitchConfig& config)> make;
  std::vector<UserCode> user_code;
  // As "key=value", so that no later change of a default changes the replay of a recording.
  Assignments defaults;
  AnalysisSettings analysis;  // what helps to find stragglers in its traffic
  bool has_peers = false;     // hosts whose frames follow from its own, as workers' do
  Duration time_to_settle{};  // for which its timers must run on after a replay's last frame
};

struct SwitchConfig {
  // Refuses the file, unless the switch has an address. `purpose` says what it needs one for.
  void require_address(const Settings& file, std::string_view purpose) const;
  // For ConfigSource::defaults.
  [[nodiscard]] Assignments settings_in_use() const;

  ConfigSource source;
  FilesInUse files;                   // that it has the switch read
  std::vector<std::string> warnings;  // of settings that are idle, or surely not meant
  ProgramConfig program;
  SwitchSettings core;
  PortConfigs ports;
  std::optional<std::filesystem::path> commands;  // that write its tables at the start
  std::optional<AggregationSpeed> aggregation;
  std::optional<ByteSize> memory;  // for all jobs' blocks
  std::string fabric;              // the digest of a plan's topology, if it is a node of one
  std::uint64_t seed = 1;          // for loss, jitter and noise
  bool marks_ecn = true;
  bool is_replay = false;  // so its hosts cannot react to it
};

// Reads [switch], [chip] and [[port]], which every program has. Throws an InputError.
SwitchConfig read_common_config(const ConfigSource& source, const Settings& file);

// `aggregation_rate` and `aggregation_latency`, as far as the table has them.
AggregationSpeed read_aggregation_speed(const Settings& table, AggregationSpeed speed);

// An IPv4 address, and a MAC address that by default is derived from it.
std::optional<SwitchAddress> read_address(const Settings& table, std::string_view ip_key,
                                          std::string_view mac_key);

}  // namespace triode

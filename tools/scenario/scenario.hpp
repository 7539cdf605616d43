// A scenario file: a network, its jobs and their stragglers. docs/scenarios.md lists the keys.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "triode/emu_core/fabric/network.hpp"
#include "triode/straggler/workload/training_loop.hpp"
#include "triode/tools/scenario/computing.hpp"
#include "triode/tools/scenario/planner_settings.hpp"
#include "triode/tools/switch/job_config.hpp"

namespace triode {

// What a simulated tensor carries.
enum class Cargo : std::uint8_t { values, lengths };

inline constexpr auto cargo_words =
    std::to_array<Choice<Cargo>>({{"values", Cargo::values}, {"lengths", Cargo::lengths}});

// Whether arrivals are Poisson's.
inline constexpr auto arrival_words =
    std::to_array<Choice<bool>>({{"constant", false}, {"poisson", true}});

struct ScenarioJob {
  [[nodiscard]] JobId id() const { return config.job.id; }
  [[nodiscard]] std::size_t workers() const { return hosts.size(); }
  [[nodiscard]] std::size_t block() const { return config.job.block.value_or(1); }
  [[nodiscard]] std::uint64_t blocks() const { return blocks_in(workload.tensor_length, block()); }
  [[nodiscard]] ByteSize size() const { return {workload.tensor_length * bytes_per_value}; }
  // The fewest ranks with which a block can close.
  [[nodiscard]] std::size_t least_contributors() const {
    return config.mitigation.policy == PolicyKind::wait ? workers()
                                                        : config.mitigation.quorum_of(workers());
  }
  // Of a whole block's frame.
  [[nodiscard]] ByteSize wire_size() const;
  // The least time in which so many tensors cross a link.
  [[nodiscard]] std::chrono::duration<double> time_to_send(BitRate rate, double tensors = 1) const;

  JobConfig config;           // its `block` is set
  std::vector<NodeId> hosts;  // by rank
  Workload workload;
  Duration normal_step{};  // compute, and the tensor's time on the slowest worker's link
  Cargo cargo = Cargo::values;
  Duration start{};
  Duration deadline{};
  ByteSize early_results;

  // What the user has said of the roles.
  std::optional<NodeId> server;
  std::optional<NodeId> root;
  std::optional<std::vector<NodeId>> partials;
  std::optional<Duration> hold;
};

// UDP from one host to another, which takes no notice of loss.
struct Traffic {
  NodeId from;
  NodeId to;
  BitRate rate;            // on the wire
  std::size_t packet = 0;  // the size of an IP packet
  bool is_poisson = false;
  Duration start{};
  std::optional<Duration> stop;
};

struct Scenario {
  static constexpr std::size_t version = 1;

  // These throw an InputError. A job's own policy is loaded, to see that it takes its options.
  static Settings settings_in(const std::filesystem::path& path,
                              std::span<const std::string> overrides);
  static Scenario read(const Settings& file);
  static Scenario load(const std::filesystem::path& path, std::span<const std::string> overrides);

  [[nodiscard]] const Topology& topology() const { return network.topology(); }
  [[nodiscard]] const ScenarioJob& job(JobId id) const;
  // For a command that has nothing to do without one. Throws an InputError that ends in `cure`.
  void require_a_job(std::string_view cure) const;

  // A file that means the same wherever it lies, if `locate` says where each file that it names is.
  using Locate = std::function<std::filesystem::path(const std::filesystem::path& file)>;
  [[nodiscard]] std::string to_toml(const Locate& locate) const;

  Settings source;
  std::uint64_t seed = 1;
  Network network;
  std::size_t mtu = 0;
  std::vector<ScenarioJob> jobs;
  std::vector<Traffic> traffic;
  Computing computing;
  PlannerSettings planner;
  std::vector<std::string> warnings;
};

// A host that has a link, and is no job's server. Throws an InputError.
std::optional<NodeId> read_free_host(const Settings& table, std::string_view key,
                                     const Scenario& scenario);

// A copy of a table of a scenario, in which `locate` has replaced the paths of files.
SettingNode relocated(const Settings& table, const Scenario::Locate& locate);
std::filesystem::path absolute_path(const std::filesystem::path& file);

}  // namespace triode

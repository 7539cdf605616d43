// A scenario file: a network, its firmware, and what its hosts run. docs/reference/scenarios.md
// lists the keys.
#pragma once

#include "triode/experiments/collectives/host_collective.hpp"
#include "triode/experiments/scenario/computing.hpp"
#include "triode/experiments/scenario/planner_settings.hpp"
#include "triode/node/jobs/job_config.hpp"
#include "triode/node/loader/app_library.hpp"
#include "triode/platform/formats/toml_file.hpp"

namespace triode {

// What a simulated tensor carries.
enum class PayloadKind : std::uint8_t { values, lengths };

inline constexpr auto payload_words = std::to_array<Keyword<PayloadKind>>(
    {{"values", PayloadKind::values}, {"lengths", PayloadKind::lengths}});

constexpr const auto& words_of(PayloadKind /*kind*/) { return payload_words; }

inline constexpr auto collective_words =
    std::to_array<Keyword<Collective>>({{"switch", Collective::in_switch},
                                        {"ring", Collective::ring},
                                        {"parameter-server", Collective::parameter_server}});

constexpr const auto& words_of(Collective /*kind*/) { return collective_words; }

// A flow's `pattern`. True means that its packets are a Poisson process.
inline constexpr auto arrival_words =
    std::to_array<Keyword<bool>>({{"constant", false}, {"poisson", true}});

struct ScenarioJob {
  [[nodiscard]] JobId id() const { return config.job.id; }
  [[nodiscard]] std::size_t workers() const { return hosts.size(); }
  [[nodiscard]] std::size_t block() const { return config.job.block.value_or(1); }
  [[nodiscard]] bool shares_work() const { return config.job.shares_work(); }
  // These two are of all a step's buckets.
  [[nodiscard]] std::uint64_t blocks() const;
  [[nodiscard]] ByteSize size() const { return {workload.length() * bytes_per_value}; }
  // The fewest ranks with which a block can close.
  [[nodiscard]] std::size_t min_contributors() const {
    return config.mitigation.policy == PolicyKind::wait ? workers()
                                                        : config.mitigation.quorum_of(workers());
  }
  // The bytes that one full block's frame takes on a link.
  [[nodiscard]] ByteSize wire_size() const;
  [[nodiscard]] std::chrono::duration<double> time_of_packet(BitRate rate) const;
  // The least time in which so many tensors cross a link.
  [[nodiscard]] std::chrono::duration<double> time_to_send(BitRate rate, double tensors = 1) const;

  std::size_t place = 0;  // among the file's jobs, from 0
  Collective collective = Collective::in_switch;
  JobConfig config;           // its `block` is set
  std::vector<NodeId> hosts;  // by rank
  Workload workload;
  Duration normal_step{};  // compute, and the tensor's time on the slowest worker's link
  PayloadKind payload = PayloadKind::values;
  Duration start{};
  Duration deadline{};
  ByteSize early_results;

  // The roles that the file fixes. The planner chooses the rest.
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

// An [[app]]: a user's app, on one host or several.
struct ScenarioApp {
  std::string name;     // in reports
  std::string program;  // as the file gives it
  std::shared_ptr<const AppLibrary> library;
  std::string entry;  // which of the library's apps
  Settings options;
  std::vector<NodeId> hosts;
  Duration start{};
  bool is_background = false;  // the run does not wait for it
  std::uint64_t budget = 0;
};

// The program that a switch runs in place of `aggregate`.
struct NodeProgram {
  std::string name;                           // as the file gives it
  std::optional<std::filesystem::path> file;  // if it is the user's
  Settings options;
};

// An [[event]]: at a time from the start of the run, a link changes or a node restarts.
struct ScenarioEvent {
  struct LinkChange {
    std::size_t cable;
    std::vector<std::pair<NodeId, Port>> ports;  // at its ends, where those run firmware
    std::vector<std::string> settings;           // as `triode ctl set-port` takes them
    LinkSettings link;                           // from then on
    bool is_up;
  };

  Duration at{};
  std::optional<LinkChange> change;  // or else `restarts`
  NodeId restarts;
};

struct Scenario {
  static constexpr std::size_t version = 1;

  // These throw an InputError. A job's own policy is loaded, to see that it takes its options.
  static Settings settings_in(const std::filesystem::path& path,
                              std::span<const std::string> overrides);
  static Scenario read(const Settings& file);
  static Scenario load(const std::filesystem::path& path, std::span<const std::string> overrides);

  [[nodiscard]] const Topology& topology() const { return network.topology(); }
  // Of both kinds, in the order of the file.
  [[nodiscard]] std::vector<std::reference_wrapper<const ScenarioJob>> all_jobs() const;
  [[nodiscard]] const ScenarioJob& job(JobId id) const;
  // For a command that has nothing to do without one. Throws an InputError that ends in `cure`.
  void require_a_job(std::string_view cure) const;
  // For a command that runs it to its end. Throws an InputError if it has none.
  void require_an_end() const;
  // A switch or a job's server.
  [[nodiscard]] bool has_firmware(NodeId node) const;
  [[nodiscard]] bool has_user_program() const;
  // No path between two hosts has more links.
  [[nodiscard]] std::size_t max_hops() const;
  // A program, a policy or an app.
  [[nodiscard]] bool has_user_code() const;

  // The scenario as a file that states its defaults. `locate` gives the path to write for each file
  // that it names, so that the copy can lie in another folder.
  using Locate = std::function<std::filesystem::path(const std::filesystem::path& file)>;
  [[nodiscard]] std::string to_toml(const Locate& locate) const;

  Settings source;
  std::uint64_t seed = 1;
  Network network;
  std::size_t mtu = 0;
  std::vector<ScenarioJob> jobs;       // that switches aggregate, and so the planner places
  std::vector<ScenarioJob> host_jobs;  // that have a ring or a parameter server
  std::vector<Traffic> traffic;
  std::vector<ScenarioApp> apps;
  std::vector<ScenarioEvent> events;  // in the order of their times
  std::map<NodeId, NodeProgram> programs;
  std::optional<Duration> duration;
  std::optional<std::size_t> grain = 1;  // none for "auto"
  NetworkComputing computing;
  PlannerSettings planner;
  std::vector<std::string> warnings;
};

// Bounds on the path from any of a job's workers to any of some nodes.
struct PathBounds {
  static PathBounds of(const Scenario& scenario, const ScenarioJob& job,
                       std::span<const NodeId> ends);

  std::size_t hops = 0;
  Duration delay{};
  BitRate slowest;
};

// A host that has a link, and is no job's server. Throws an InputError.
std::optional<NodeId> read_free_host(const Settings& table, std::string_view key,
                                     const Scenario& scenario);

// A copy of a table of a scenario, in which `locate` has replaced the paths of files.
SettingNode relocated(const Settings& table, const Scenario::Locate& locate);
std::filesystem::path absolute_path(const std::filesystem::path& file);

}  // namespace triode

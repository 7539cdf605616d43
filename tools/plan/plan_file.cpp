#include "triode/tools/plan/plan_file.hpp"

#include <fmt/format.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "triode/aggregation/planning/model/windows.hpp"
#include "triode/emu_core/files/json_tree.hpp"
#include "triode/emu_core/files/whole_file.hpp"
#include "triode/emu_core/time/quantities.hpp"
#include "triode/tools/plan/planned.hpp"
#include "triode/tools/report/report.hpp"
#include "triode/tools/scenario/setting_nodes.hpp"
#include "triode/tools/scenario/topology_reader.hpp"
#include "triode/tools/switch/config.hpp"

namespace triode {
namespace {

using planning::Tree;

constexpr ByteSize largest_plan = mebibytes(64);

Report as_json(const SettingNode& node) {
  if (node.kind == SettingNode::Kind::value) {
    std::int64_t integer = 0;
    std::from_chars(node.text.data(), node.text.data() + node.text.size(), integer);
    return std::to_string(integer) == node.text ? Report(integer) : Report(node.text);
  }
  Report json = node.kind == SettingNode::Kind::list ? Report::array() : Report::object();
  for (const SettingNode& child : node.children)
    (json.is_array() ? json.emplace_back() : json[child.key]) = as_json(child);
  return json;
}

std::string exactly(Duration time) { return setting_nodes::value("", time).text; }
std::string exactly(BitRate rate) { return setting_nodes::value("", rate).text; }

// In the topology's own order, from which its ports, addresses and routes follow.
void add_network(const Topology& topology, Report& json) {
  Report& nodes = json["node"];
  Report links(topology.cables().size(), Report{});
  for (std::size_t index = 0; index < topology.size(); ++index) {
    const Node& node = topology.node(NodeId{index});
    Report& entry = nodes.emplace_back(
        Report{{"name", node.name}, {"kind", node.is_switch ? "switch" : "host"}});
    if (!node.aggregates) entry["aggregates"] = false;
    if (node.memory) entry["memory"] = node.memory->bytes;
    if (node.copies) entry["copies"] = *node.copies;
    if (node.adder.rate) entry["aggregation_rate"] = exactly(*node.adder.rate);
    if (node.adder.latency != Duration{})
      entry["aggregation_latency"] = exactly(node.adder.latency);
    for (const Topology::Socket& socket : topology.sockets(NodeId{index})) {
      const LinkSettings& link = topology.cables()[socket.cable];
      links[socket.cable] = {{"from", topology.name(socket.peer)},
                             {"to", node.name},
                             {"rate", exactly(link.rate.value_or(BitRate{}))},
                             {"delay", exactly(link.delay)}};
    }
  }
  json["link"] = std::move(links);
}

// As much of the scenario as switches need.
Report scenario_json(const Scenario& scenario) {
  const Topology& topology = scenario.topology();
  Report json{{"version", Scenario::version}, {"seed", scenario.seed}};
  add_network(topology, json);
  if (scenario.source.has("chip"))
    json["chip"] = as_json(relocated(scenario.source.table("chip"), absolute_path));
  constexpr auto as_given =
      std::to_array<std::string_view>({"id", "values", "port", "policy", "options", "timeout",
                                       "quorum", "timer_threads", "hold", "server"});
  for (const ScenarioJob& job : scenario.jobs) {
    Report entry = as_json(setting_nodes::table(
        "", setting_nodes::only(relocated(job.config.in_full(), absolute_path), as_given)));
    entry.update({{"size", job.size().bytes}, {"block", job.block()}});
    for (const NodeId host : job.hosts) entry["workers"].push_back(topology.name(host));
    json["job"].push_back(std::move(entry));
  }
  return json;
}

Report job_json(const Topology& topology, const ScenarioJob& job, const JobRoles& roles) {
  const auto relays = [&](const Tree& tree, const char* above) {
    Report list = Report::array();
    for (const auto& [node, parent] : tree.relays) {
      list.push_back({{"name", topology.name(node)}, {above, topology.name(parent)}});
    }
    return list;
  };
  Report json{{"id", job.id().value()},
              {"root", topology.name(roles.root())},
              {"block", job.block()},
              {"window", roles.window},
              {"gap", exactly(roles.gap)},
              {"partials", relays(roles.up, "parent")},
              {"copiers", relays(roles.down, "feeder")},
              {"memory", Report::array()}};
  for (const auto& [node, memory] : roles.memory) {
    json["memory"].push_back({{"name", topology.name(node)}, {"bytes", memory.bytes}});
  }
  for (std::size_t rank = 0; rank < job.workers(); ++rank) {
    json["ranks"].push_back({{"host", topology.name(job.hosts[rank])},
                             {"parent", topology.name(roles.up.parents[rank])},
                             {"feeder", topology.name(roles.down.parents[rank])}});
  }
  return json;
}

// A partial that would have no worker gets no role, even if the scenario lists it.
bool keeps_partials(const ScenarioJob& job, const JobRoles& roles) {
  return !job.partials || std::ranges::all_of(roles.up.relays, [&](const auto& relay) {
    return std::ranges::count(*job.partials, relay.first) > 0;
  });
}

class RolesReader {
 public:
  RolesReader(const Settings& entry, const Scenario& scenario, const ScenarioJob& job)
      : entry_{entry}, scenario_{scenario}, topology_{scenario.topology()}, job_{job} {
    entry.allow_only(
        {"id", "root", "block", "window", "gap", "partials", "copiers", "memory", "ranks"});
    entry.require({"root", "block", "window", "gap", "ranks"});
  }

  // What makes the plan's job another than the scenario's.
  [[nodiscard]] std::optional<std::string> mismatch() const {
    const std::vector<Settings> ranks = entry_.tables("ranks");
    if (ranks.size() != job_.workers())
      return fmt::format("{} workers, not {}", ranks.size(), job_.workers());
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      const std::string host = ranks[rank].text("host").value_or("");
      const std::string& own = topology_.name(job_.hosts[rank]);
      if (host != own) return fmt::format("rank {} on '{}', not on '{}'", rank, host, own);
    }
    const std::size_t block = entry_.count("block", {1, max_full_block}).value_or(0);
    if (block != job_.block())
      return fmt::format("blocks of {} values, not {}", block, job_.block());
    return std::nullopt;
  }

  [[nodiscard]] JobRoles read() const {
    JobRoles roles{.up = tree("partials", "parent"),
                   .down = tree("copiers", "feeder"),
                   .window = entry_.count("window", {1, max_window}).value_or(1),
                   .gap = entry_.duration("gap", gap_range).value_or(Duration{})};
    for (const Settings& table : entry_.tables("memory")) {
      table.allow_only({"name", "bytes"});
      table.require({"bytes"});
      const NodeId node = aggregator(table, "name");
      if (node != roles.root() && !roles.up.relays.contains(node))
        table.fail("name", "this node sums nothing for the job");
      roles.memory[node] =
          table.size("bytes", {ByteSize{1}, mebibytes(1U << 20U)}).value_or(ByteSize{});
    }
    require_memory(roles, roles.root(), root_slot_size(job_.block(), job_.config.job.values));
    for (const auto& [node, parent] : roles.up.relays) {
      require_memory(roles, node, partial_slot_size(job_.block(), job_.config.job.values));
    }
    return roles;
  }

 private:
  [[nodiscard]] NodeId aggregator(const Settings& table, std::string_view key) const {
    table.require({key});
    const NodeId node =
        table.parsed(key, std::bind_front(&Topology::named, &topology_)).value_or(NodeId{});
    const bool may_have_a_role = topology_.node(node).is_switch || node == job_.server;
    if (!may_have_a_role || !topology_.node(node).aggregates ||
        !scenario_.network.hops(job_.hosts.front(), node)) {
      table.fail(key, fmt::format("'{}' is neither a switch that aggregates within the workers' "
                                  "reach, nor the job's `server`",
                                  topology_.name(node)));
    }
    return node;
  }

  [[nodiscard]] Tree tree(std::string_view relays, std::string_view above) const {
    Tree read{.root = aggregator(entry_, "root")};
    for (const Settings& rank : entry_.tables("ranks")) {
      rank.allow_only({"host", "parent", "feeder"});
      read.parents.push_back(aggregator(rank, above));
    }
    for (const Settings& relay : entry_.tables(relays)) {
      relay.allow_only({"name", above});
      const NodeId node = aggregator(relay, "name");
      if (node == job_.server || !read.relays.emplace(node, aggregator(relay, above)).second) {
        relay.fail("name", "give a switch, and each only once");
      }
    }
    if (!read.is_sound(max_relays)) {
      entry_.fail(
          relays,
          fmt::format(
              "these do not make a tree: each rank's `{}` must lead to the root through at most {} "
              "of them, and each of them must be used",
              above, max_relays));
    }
    return read;
  }

  // A plan that was made with no limit takes just what it needs.
  void require_memory(JobRoles& roles, NodeId node, ByteSize per_block) const {
    const ByteSize needed{per_block.bytes * roles.window};
    if (topology_.node(node).memory) roles.memory.try_emplace(node, needed);
    if (roles.memory.contains(node) && roles.memory.at(node) < needed) {
      entry_.fail("memory", fmt::format("a window of {} needs {} bytes of memory at '{}'",
                                        roles.window, needed.bytes, topology_.name(node)));
    }
  }

  const Settings& entry_;
  const Scenario& scenario_;
  const Topology& topology_;
  const ScenarioJob& job_;
};

JobId id_of(const Settings& entry) {
  entry.require({"id"});
  return JobId{entry.count("id", {0, max_job_id}).value_or(0)};
}

}  // namespace

std::string PlanFile::text_of(const Planned& planned) {
  const Scenario& scenario = planned.scenario;
  Report json{{"version", version},
              {"triode", triode_version()},
              {"algorithm", word_for(planned.algorithm, algorithm_words)},
              {"trees", word_for(planned.plan.multicast, multicast_words)},
              {"predicted_ms",
               in_milliseconds(std::chrono::round<Duration>(planned.plan.forecast.longest))},
              {"network_bytes", planned.plan.forecast.load.bytes}};
  for (std::size_t j = 0; j < scenario.jobs.size(); ++j) {
    json["jobs"].push_back(job_json(scenario.topology(), scenario.jobs[j], planned.plan.jobs[j]));
  }
  json["scenario"] = scenario_json(scenario);
  return to_json_text(json, 2) + '\n';
}

PlanFile::PlanFile(const std::filesystem::path& path)
    : name_{path.string()},
      file_{Settings::of(parse_json(read_whole_file(path, largest_plan), name_),
                         path.parent_path())} {
  check_version(file_, version);
  if (!file_.has("scenario"))
    throw InputError{name_ + ": this is no plan; save one with `triode plan -o`"};
  file_.allow_only({"version", "triode", "algorithm", "trees", "predicted_ms", "network_bytes",
                    "jobs", "scenario"});
  file_.require({"version", "jobs"});
  if (jobs().size() < file_.tables("jobs").size())
    file_.fail("jobs", "two of them have the same id");
}

Scenario PlanFile::scenario() const { return Scenario::read(file_.table("scenario")); }

std::set<JobId> PlanFile::jobs() const {
  std::set<JobId> ids;
  for (const Settings& entry : file_.tables("jobs")) ids.insert(id_of(entry));
  return ids;
}

bool PlanFile::require_same_fabric(const Topology& topology) const {
  std::vector<std::string> ignored;
  const Topology planned = read_topology(file_.table("scenario"), 1, ignored);
  if (const auto difference = planned.difference_from(topology)) {
    throw InputError{fmt::format("{}: the plan was made for another topology, {}; plan again",
                                 name_, *difference)};
  }
  bool is_as_fast = std::ranges::equal(planned.cables(), topology.cables(), {},
                                       &LinkSettings::delay, &LinkSettings::delay);
  for (std::size_t index = 0; index < topology.size(); ++index) {
    is_as_fast =
        is_as_fast && planned.node(NodeId{index}).adder == topology.node(NodeId{index}).adder;
  }
  return is_as_fast;
}

Roles PlanFile::roles_in(const Scenario& scenario, std::vector<std::string>& warnings) const {
  const Topology& topology = scenario.topology();
  if (!require_same_fabric(topology)) {
    warnings.emplace_back(
        "the plan was made for other delays or adders, so its pacing may not suit these");
  }
  planning::FreeMemory free{topology};
  Roles all;
  for (const Settings& entry : file_.tables("jobs")) {
    const ScenarioJob& job = entry.blaming("id", [&] { return &scenario.job(id_of(entry)); })[0];
    const RolesReader reader{entry, scenario, job};
    if (const auto mismatch = reader.mismatch()) {
      entry.fail("id", fmt::format("the plan was made for a job {} with {}; plan again",
                                   job.id().value(), *mismatch));
    }
    const JobRoles& roles = all[job.id()] = reader.read();
    for (const auto& [node, bytes] : roles.memory) {
      if (free.take(node, bytes, 1)) continue;
      entry.fail(
          "memory",
          fmt::format("the plan overbooks the memory of '{}', which has {} bytes; plan again",
                      topology.name(node), topology.node(node).memory.value_or(ByteSize{}).bytes));
    }
    if (job.root.value_or(roles.root()) != roles.root() || !keeps_partials(job, roles)) {
      entry.fail("root", fmt::format("the scenario gives job {} another `root` or other `partials` "
                                     "than the plan; leave them out, or plan again",
                                     job.id().value()));
    }
    if (job.config.job.window.value_or(roles.window) != roles.window) {
      warnings.push_back(fmt::format("job {}: the plan's window of {} replaces the job's",
                                     job.id().value(), roles.window));
    }
  }
  for (const ScenarioJob& job : scenario.jobs) {
    if (!all.contains(job.id()))
      file_.fail("jobs", fmt::format("the plan has no job {}; plan again", job.id().value()));
  }
  return all;
}

Roles PlanFile::shared_roles_in(const Scenario& scenario) const {
  static_cast<void>(require_same_fabric(scenario.topology()));
  Roles all;
  for (const Settings& entry : file_.tables("jobs")) {
    const auto job = std::ranges::find(scenario.jobs, id_of(entry), &ScenarioJob::id);
    if (job == scenario.jobs.end()) continue;
    const RolesReader reader{entry, scenario, *job};
    if (!reader.mismatch()) all[job->id()] = reader.read();
  }
  return all;
}

}  // namespace triode

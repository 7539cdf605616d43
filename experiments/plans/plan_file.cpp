#include "triode/experiments/plans/plan_file.hpp"

#include "triode/experiments/scenario/topology_reader.hpp"
#include "triode/planning/model/windows.hpp"
#include "triode/platform/files/whole_file.hpp"
#include "triode/platform/formats/json_tree.hpp"

namespace triode {
namespace {

using planning::Tree;

constexpr ByteSize max_plan = mebibytes(64);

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

  // Describes how the plan's job differs from the scenario's, if it does.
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
    if (!read.is_valid(max_relays)) {
      entry_.fail(
          relays,
          fmt::format(
              "these do not make a tree: each rank's `{}` must lead to the root through at most {} "
              "of them, and each of them must be used",
              above, max_relays));
    }
    return read;
  }

  // Checks the role's memory against the window. If the node's memory is limited but the plan
  // allots none, the role gets exactly what it needs.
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

PlanFile::PlanFile(const std::filesystem::path& path)
    : name_{path.string()},
      file_{Settings::of(parse_json(read_text_file(path, max_plan), name_), path.parent_path())} {
  check_version(file_, version);
  if (!file_.has("scenario"))
    throw InputError{name_ + ": this is no plan; save one with `triode plan -o`"};
  file_.allow_only({"version", "triode", "algorithm", "trees", "predicted_ms", "network_bytes",
                    "jobs", "scenario"});
  file_.require({"version", "jobs"});
  if (jobs().size() < file_.tables("jobs").size())
    file_.fail("jobs", "two of them have the same id");
}

Scenario PlanFile::scenario() const {
  // Plans that state no congestion control were made before there was any.
  return Scenario::read(
      with_defaults(file_.table("scenario"), Assignments{std::string{first_congestion_control}}));
}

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
  const auto has_same_speed = [&](NodeId node) {
    return planned.node(node).aggregation == topology.node(node).aggregation;
  };
  return std::ranges::equal(planned.cables(), topology.cables(), {}, &LinkSettings::delay,
                            &LinkSettings::delay) &&
         std::ranges::all_of(topology.nodes(), has_same_speed);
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
    const ScenarioJob& job = *entry.blaming("id", [&] { return &scenario.job(id_of(entry)); });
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

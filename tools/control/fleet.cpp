#include "triode/tools/control/fleet.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "triode/tools/scenario/node_config.hpp"

namespace triode {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> sockets_named_by(std::span<const fs::path> paths) {
  std::set<fs::path> sockets;
  for (fs::path path : paths) {
    if (fs::is_socket(path) && fs::exists(path.parent_path() / "lab.json"))
      path = fs::absolute(path).parent_path();
    if (!fs::is_directory(path)) {
      sockets.insert(fs::weakly_canonical(path));
      continue;
    }
    for (const fs::directory_entry& entry : fs::directory_iterator{path}) {
      if (entry.is_socket() && entry.path().extension() == ".sock")
        sockets.insert(fs::canonical(entry.path()));
    }
  }
  return sockets;
}

}  // namespace

Fleet::Fleet(const Scenario& scenario, std::span<const fs::path> sockets) : scenario_{scenario} {
  for (const fs::path& socket : sockets_named_by(sockets)) enrol(socket);
  for (const NodeId node : nodes_with_firmware(scenario)) {
    if (scenario.topology().node(node).is_switch && scenario.topology().node(node).aggregates)
      require(node);
  }
}

std::optional<fs::path> Fleet::lab_folder() const {
  if (sockets_.empty()) return std::nullopt;
  fs::path folder = sockets_.begin()->second.parent_path();
  return fs::exists(folder / "lab.json") ? std::optional{std::move(folder)} : std::nullopt;
}

void Fleet::enrol(const fs::path& socket) {
  // Two changes at once could give a job two roots.
  if (fs::is_socket(socket) && !locks_.emplace_back(socket.string() + ".lock").try_to_lock()) {
    throw InputError{fmt::format("another `triode ctl apply` is at work on {}; wait for it to end",
                                 socket.string())};
  }
  const Report state = send_request(socket, {.command = "show-roles"});
  const auto fabric = state.at("fabric").get<std::string>();
  if (fabric != fabric_digest(scenario_.topology())) {
    throw InputError{fmt::format("the switch at {} {}", socket.string(),
                                 fabric.empty()
                                     ? "has no place in any plan; start it with --plan and --node"
                                     : "is of another topology than the plan was made for: their "
                                       "nodes, memory or links differ")};
  }
  const auto node = node_at(Ipv4Address::parse(state.at("address").get<std::string>()));
  if (!node || !sockets_.emplace(*node, socket).second) {
    throw InputError{fmt::format("the switch at {} has the address {}, which {}", socket.string(),
                                 state.at("address").get<std::string>(),
                                 node ? "another has too" : "is no node's in the plan")};
  }
  for (const Report& role : state.at("roles")) {
    const JobId id{role.at("job").get<std::uint32_t>()};
    configs_[id][*node] = role.at("config");
    if (role.at("halted") == true) halted_.insert(id);
  }
  for (const Report& signpost : state.at("signposts")) {
    const JobId id{signpost.at("job").get<std::uint32_t>()};
    signposts_[id].insert(*node);
    if (signpost.at("parked") == true) batons_[id] = baton_from(signpost.at("baton"));
  }
}

std::optional<NodeId> Fleet::node_at(Ipv4Address address) const {
  for (std::size_t index = 0; index < scenario_.topology().size(); ++index) {
    if (scenario_.topology().address(NodeId{index}).ip == address) return NodeId{index};
  }
  return std::nullopt;
}

void Fleet::require(NodeId node) const {
  if (sockets_.contains(node)) return;
  throw InputError{
      fmt::format("no socket leads to '{}', which may have a role; give each switch's with -s, or "
                  "a folder that holds them as NAME.sock",
                  scenario_.topology().name(node))};
}

Report Fleet::ask(NodeId node, const ControlRequest& request) const {
  try {
    return send_request(sockets_.at(node), request);
  } catch (const InputError& error) {
    throw InputError{fmt::format("'{}': {}", scenario_.topology().name(node), error.what())};
  }
}

std::set<JobId> Fleet::jobs() const {
  std::set<JobId> ids;
  for (const auto& [id, configs] : configs_) ids.insert(id);
  return ids;
}

std::map<NodeId, std::string> Fleet::configs_of(JobId job) const {
  return configs_.contains(job) ? configs_.at(job) : std::map<NodeId, std::string>{};
}

JobConfig Fleet::config_at(NodeId node, JobId job) const {
  return JobConfig::parse(configs_.at(job).at(node));
}

std::optional<NodeId> Fleet::root_of(JobId job) const {
  for (const auto& [node, text] : configs_of(job)) {
    if (config_at(node, job).is_root()) return node;
  }
  return std::nullopt;
}

std::optional<JobRoles> Fleet::roles_of(const ScenarioJob& job) const {
  const auto root = root_of(job.id());
  if (!root) return std::nullopt;
  const JobSettings settings = config_at(*root, job.id()).job;
  JobRoles roles{.up = {.root = *root},
                 .down = {.root = *root},
                 .window = settings.window.value_or(1),
                 .gap = settings.gap};
  const auto node_or = [&](const std::map<Rank, Ipv4Address>& listed, Rank rank, NodeId otherwise) {
    return listed.contains(rank) ? node_at(listed.at(rank)).value_or(otherwise) : otherwise;
  };
  for (std::size_t rank = 0; rank < job.workers(); ++rank) {
    const NodeId parent =
        roles.up.parents.emplace_back(node_or(settings.parents, Rank{rank}, *root));
    roles.down.parents.push_back(node_or(settings.feeders, Rank{rank}, parent));
  }
  for (const auto& [node, text] : configs_.at(job.id())) {
    const JobConfig config = config_at(node, job.id());
    if (config.job.memory) roles.memory[node] = *config.job.memory;
    if (config.uplink) roles.up.relays[node] = node_at(config.uplink->parent.ip).value_or(node);
    if (config.feeder && config.source.has("feeder"))
      roles.down.relays[node] = node_at(config.feeder->ip).value_or(node);
  }
  return roles.up.is_sound(max_relays) && roles.down.is_sound(max_relays) ? std::optional{roles}
                                                                          : std::nullopt;
}

void Fleet::park(JobId job) {
  for (const auto& [node, text] : configs_of(job)) {
    if (!config_at(node, job).is_root()) {
      ask(node, {.command = "remove-job", .job = job.value()});
      continue;
    }
    batons_[job] = baton_from(ask(node, {.command = "park-job", .job = job.value()}).at("baton"));
    signposts_[job].insert(node);
  }
  configs_.erase(job);
}

void Fleet::take_role(NodeId node, JobId job, const std::string& config) {
  ask(node, {.command = "take-role", .text = config, .baton = batons_[job]});
  configs_[job][node] = config;
}

void Fleet::point_signposts(JobId job, NodeId root) const {
  if (!signposts_.contains(job)) return;
  const std::string address = to_string(scenario_.topology().address(root).ip);
  for (const NodeId node : signposts_.at(job))
    ask(node, {.command = "point-job", .job = job.value(), .text = address});
}

}  // namespace triode

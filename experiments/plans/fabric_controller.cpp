#include "triode/experiments/plans/fabric_controller.hpp"

#include "triode/experiments/scenario/node_config.hpp"
#include "triode/node/jobs/job_requests.hpp"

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

FabricController::FabricController(const Scenario& scenario, std::span<const fs::path> sockets)
    : scenario_{scenario} {
  for (const fs::path& socket : sockets_named_by(sockets)) add_switch(socket);
  for (const NodeId node : nodes_with_firmware(scenario)) {
    if (scenario.topology().node(node).is_switch && scenario.topology().node(node).aggregates)
      require(node);
  }
}

std::optional<fs::path> FabricController::lab_folder() const {
  if (sockets_.empty()) return std::nullopt;
  fs::path folder = sockets_.begin()->second.parent_path();
  return fs::exists(folder / "lab.json") ? std::optional{std::move(folder)} : std::nullopt;
}

void FabricController::add_switch(const fs::path& socket) {
  // Two changes at once could give a job two roots.
  if (fs::is_socket(socket) && !locks_.emplace_back(socket.string() + ".lock").try_to_lock()) {
    throw InputError{fmt::format("another `triode ctl apply` is at work on {}; wait for it to end",
                                 socket.string())};
  }
  const auto [fabric, address, roles, former_roots] = ask_switch(socket, ShowRoles{});
  if (fabric != fabric_digest(scenario_.topology())) {
    throw InputError{fmt::format("the switch at {} {}", socket.string(),
                                 fabric.empty()
                                     ? "has no place in any plan; start it with --plan and --node"
                                     : "is of another topology than the plan was made for: their "
                                       "nodes, memory or links differ")};
  }
  const auto node = node_at(Ipv4Address::parse(address));
  if (!node || !sockets_.emplace(*node, socket).second) {
    throw InputError{fmt::format("the switch at {} has the address {}, which {}", socket.string(),
                                 address, node ? "another has too" : "is no node's in the plan")};
  }
  for (const auto& [id, config, is_halted] : roles) {
    configs_[id][*node] = config;
    if (is_halted) halted_.insert(id);
  }
  for (const auto& [id, handover] : former_roots) {
    redirects_[id].insert(*node);
    if (handover) handovers_[id] = *handover;
  }
}

std::optional<NodeId> FabricController::node_at(Ipv4Address address) const {
  for (const NodeId node : scenario_.topology().nodes()) {
    if (scenario_.topology().address(node).ip == address) return node;
  }
  return std::nullopt;
}

void FabricController::require(NodeId node) const {
  if (sockets_.contains(node)) return;
  throw InputError{
      fmt::format("no socket leads to '{}', which may have a role; give each switch's with -s, or "
                  "a folder that holds them as NAME.sock",
                  scenario_.topology().name(node))};
}

std::set<JobId> FabricController::jobs() const {
  std::set<JobId> ids;
  for (const auto& [id, configs] : configs_) ids.insert(id);
  return ids;
}

std::map<NodeId, std::string> FabricController::configs_of(JobId job) const {
  return configs_.contains(job) ? configs_.at(job) : std::map<NodeId, std::string>{};
}

JobConfig FabricController::config_at(NodeId node, JobId job) const {
  return JobConfig::parse(configs_.at(job).at(node));
}

std::optional<NodeId> FabricController::root_of(JobId job) const {
  for (const auto& [node, text] : configs_of(job)) {
    if (config_at(node, job).is_root()) return node;
  }
  return std::nullopt;
}

std::optional<JobRoles> FabricController::roles_of(const ScenarioJob& job) const {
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
  return roles.up.is_valid(max_relays) && roles.down.is_valid(max_relays) ? std::optional{roles}
                                                                          : std::nullopt;
}

void FabricController::park(JobId job) {
  for (const auto& [node, text] : configs_of(job)) {
    if (!config_at(node, job).is_root()) {
      ask(node, RemoveJob{job});
      continue;
    }
    handovers_[job] = ask(node, ParkJob{job});
    redirects_[job].insert(node);
  }
  configs_.erase(job);
}

void FabricController::take_role(NodeId node, JobId job, const std::string& config) {
  ask(node, TakeRole{config, handovers_[job]});
  configs_[job][node] = config;
}

void FabricController::update_redirects(JobId job, NodeId root) const {
  if (!redirects_.contains(job)) return;
  const std::string address = to_string(scenario_.topology().address(root).ip);
  for (const NodeId node : redirects_.at(job)) ask(node, RedirectJob{job, address});
}

}  // namespace triode

// Writes the file of a plan, which plan_file.cpp reads.

#include <charconv>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/experiments/plans/plan_report.hpp"
#include "triode/platform/formats/json.hpp"
#include "triode/platform/formats/setting_nodes.hpp"
#include "triode/platform/system/installation.hpp"

namespace triode {
namespace {

void write_settings(const SettingNode& node, const Json& json) {
  if (node.kind == SettingNode::Kind::value) {
    std::int64_t integer = 0;
    std::from_chars(node.text.data(), node.text.data() + node.text.size(), integer);
    json.set(std::to_string(integer) == node.text ? JsonScalar{integer} : node.text);
  } else if (node.kind == SettingNode::Kind::list) {
    json.make_array();
    for (const SettingNode& child : node.children) write_settings(child, json.append());
  } else {
    json.make_object();
    for (const SettingNode& child : node.children) write_settings(child, json[child.key]);
  }
}

std::string exactly(auto quantity) { return setting_nodes::value("", quantity).text; }

// Keeps the topology's order of nodes and links, because ports, addresses and routes derive from
// it.
void write_network(const Topology& topology, const Json& json) {
  std::vector<NamedValues<std::string>> links(topology.cables().size());
  for (const NodeId id : topology.nodes()) {
    const Node& node = topology.node(id);
    const Json entry = json["node"].append();
    entry["name"].set(node.name);
    entry["kind"].set(node.is_switch ? "switch" : "host");
    if (!node.aggregates) entry["aggregates"].set(false);
    if (node.memory) entry["memory"].set(node.memory->bytes);
    if (node.copies) entry["copies"].set(*node.copies);
    const auto& [rate, latency] = node.aggregation;
    if (rate) entry["aggregation_rate"].set(exactly(*rate));
    if (latency != Duration{}) entry["aggregation_latency"].set(exactly(latency));
    for (const Topology::LinkEnd& link_end : topology.link_ends(id)) {
      const LinkSettings& link = topology.cables()[link_end.cable];
      links[link_end.cable] = {{"from", topology.name(link_end.peer)},
                               {"to", node.name},
                               {"rate", exactly(link.rate.value_or(BitRate{}))},
                               {"delay", exactly(link.delay)}};
    }
  }
  json["link"].set(links);
}

// Writes only the parts of the scenario that switches need.
void write_scenario(const Scenario& scenario, const Json& json) {
  json["version"].set(Scenario::version);
  json["seed"].set(scenario.seed);
  write_network(scenario.topology(), json);
  if (scenario.source.has("chip"))
    write_settings(relocated(scenario.source.table("chip"), absolute_path), json["chip"]);
  constexpr auto as_given = std::to_array<std::string_view>(
      {"id", "values", "port", "policy", "options", "timeout", "quorum", "timer_threads", "hold",
       "server", "congestion", "gap"});
  for (const ScenarioJob& job : scenario.jobs) {
    const Json entry = json["job"].append();
    const auto keys = setting_nodes::only(relocated(job.config.in_full(), absolute_path), as_given);
    write_settings(setting_nodes::table("", keys), entry);
    entry["size"].set(job.size().bytes);
    entry["block"].set(job.block());
    for (const NodeId host : job.hosts)
      entry["workers"].append().set(scenario.topology().name(host));
  }
}

void write_roles(const Topology& topology, const ScenarioJob& job, const JobRoles& roles,
                 const Json& json) {
  const auto relays = [&](const planning::Tree& tree, const char* above) {
    std::vector<NamedValues<std::string>> list;
    list.reserve(tree.relays.size());
    for (const auto& [node, parent] : tree.relays)
      list.push_back({{"name", topology.name(node)}, {above, topology.name(parent)}});
    return list;
  };
  json["id"].set(job.id());
  json["root"].set(topology.name(roles.root()));
  json["block"].set(job.block());
  json["window"].set(roles.window);
  json["gap"].set(exactly(roles.gap));
  json["partials"].set(relays(roles.up, "parent"));
  json["copiers"].set(relays(roles.down, "feeder"));
  json["memory"].make_array();
  for (const auto& [node, memory] : roles.memory) {
    json["memory"].append().set(
        NamedValues<JsonScalar>{{"name", topology.name(node)}, {"bytes", memory.bytes}});
  }
  json["ranks"].set(PlannedJob::routes_of(topology, job, roles));
}

}  // namespace

std::string PlanFile::text_of(const ScenarioPlan& planned) {
  const Scenario& scenario = planned.scenario;
  const planning::Forecast& forecast = planned.plan.forecast;
  const Json json;
  json["version"].set(version);
  json["triode"].set(triode_version());
  json["algorithm"].set(word_for(planned.algorithm, algorithm_words));
  json["trees"].set(word_for(planned.plan.multicast, multicast_words));
  json["predicted_ms"].set(in_milliseconds(std::chrono::round<Duration>(forecast.longest)));
  json["network_bytes"].set(forecast.load.bytes);
  for (std::size_t j = 0; j < scenario.jobs.size(); ++j)
    write_roles(scenario.topology(), scenario.jobs[j], planned.plan.jobs[j], json["jobs"].append());
  write_scenario(scenario, json["scenario"]);
  return json.text(2) + '\n';
}

}  // namespace triode

#include "triode/experiments/scenario/event_reader.hpp"

#include "triode/experiments/scenario/limits.hpp"
#include "triode/experiments/scenario/topology_reader.hpp"

namespace triode {
namespace {

constexpr std::size_t max_events = 10'000;
constexpr auto changeable_keys =
    std::to_array<std::string_view>({"rate", "delay", "jitter", "loss", "up"});

NodeId read_restart(const Settings& table, const Scenario& scenario) {
  table.allow_only({"at", "node", "restart"});
  table.require({"node", "restart"});
  if (table.flag("restart") != true) table.fail("restart", "give true, or remove this event");
  const NodeId node = read_node_name(table, "node", scenario.topology()).value_or(NodeId{});
  if (!scenario.has_firmware(node)) {
    table.fail("node",
               "only a switch with links or a job's server can restart; for a worker, see the "
               "pattern `crash`");
  }
  return node;
}

class LinkChangeReader {
 public:
  explicit LinkChangeReader(const Scenario& scenario)
      : scenario_{scenario}, links_{scenario.topology().cables()} {}

  // Takes the tables in the order of their times, since each changes what the earlier ones left.
  ScenarioEvent::LinkChange read(const Settings& table) {
    table.allow_only({"at", "from", "to", "rate", "delay", "jitter", "loss", "up", "node"});
    table.require({"from", "to"});
    const Topology& topology = scenario_.topology();
    const NodeId from = read_node_name(table, "from", topology).value_or(NodeId{});
    const NodeId to = read_node_name(table, "to", topology).value_or(NodeId{});
    const auto ends = topology.link_ends(from);
    const auto end = std::ranges::find(ends, to, &Topology::LinkEnd::peer);
    if (end == ends.end()) {
      table.fail(
          "to", fmt::format("no link joins '{}' and '{}'", topology.name(from), topology.name(to)));
    }
    LinkSettings& link = links_[end->cable];
    link = read_link(table, link);
    ScenarioEvent::LinkChange change{
        .cable = end->cable, .link = link, .is_up = table.flag("up").value_or(true)};
    if (scenario_.has_firmware(from)) change.ports.emplace_back(from, Port{end - ends.begin() + 1});
    if (scenario_.has_firmware(to)) change.ports.emplace_back(to, end->peer_port);
    for (const std::string_view key : changeable_keys) {
      if (const auto text = table.text(key)) change.settings.push_back(assignment(key, *text));
    }
    if (change.settings.empty())
      table.fail("to", "this event changes nothing; add a `rate`, `delay`, `loss` or `up`");
    return change;
  }

 private:
  const Scenario& scenario_;
  std::vector<LinkSettings> links_;
};

}  // namespace

std::vector<ScenarioEvent> read_events(const Scenario& scenario) {
  const std::vector<Settings> tables = scenario.source.tables("event");
  if (tables.size() > max_events)
    scenario.source.fail("event", fmt::format("a scenario has at most {} events", max_events));
  std::multimap<Duration, const Settings*> by_time;
  for (const Settings& table : tables) {
    table.require({"at"});
    by_time.emplace(table.duration("at", {Duration{}, max_run}).value_or(Duration{}), &table);
  }
  LinkChangeReader links{scenario};
  std::vector<ScenarioEvent> events;
  for (const auto& [at, table] : by_time) {
    ScenarioEvent& event = events.emplace_back(ScenarioEvent{.at = at});
    if (table->has("node") || table->has("restart")) {
      event.restarts = read_restart(*table, scenario);
    } else {
      event.change = links.read(*table);
    }
  }
  return events;
}

}  // namespace triode

#include "triode/experiments/scenario/fibre_reader.hpp"

#include "triode/experiments/scenario/topology_reader.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;
using photonics::ComputeSite;
using photonics::Primitive;

constexpr auto primitive_words = std::to_array<Keyword<Primitive>>(
    {{"dot", Primitive::dot}, {"match", Primitive::match}, {"nonlinear", Primitive::nonlinear}});
constexpr auto function_words = std::to_array<Keyword<photonics::NonlinearFunction>>(
    {{"relu", photonics::NonlinearFunction::relu},
     {"step", photonics::NonlinearFunction::step},
     {"sigmoid", photonics::NonlinearFunction::sigmoid}});

constexpr std::uint64_t key_of_weights = 0x7765'6967;  // which sets these draws apart from others
constexpr std::size_t max_operations = 256;
constexpr std::size_t max_weights = std::size_t{1} << 20U;
constexpr std::int64_t max_value = photonics::brightest;
constexpr Range<std::size_t> values_range{1, max_stream_values};

std::set<Primitive> all_primitives() {
  return {Primitive::dot, Primitive::match, Primitive::nonlinear};
}

photonics::Values read_values(const Settings& table, std::string_view key) {
  return table.parsed_list(key, [](std::string_view text) {
    return static_cast<std::int16_t>(parse_number<std::int64_t>(text, {-max_value, max_value}));
  });
}

photonics::DotProduct read_dot(const Settings& table, KeyedRng rng) {
  table.allow_only({"name", "kind", "inputs", "outputs", "weights", "shift"});
  table.require({"inputs"});
  photonics::DotProduct dot{
      .inputs = table.count("inputs", values_range).value_or(1),
      .weights = read_values(table, "weights"),
      .shift = static_cast<unsigned>(table.count("shift", {0, 20}).value_or(0))};
  const std::size_t size = dot.inputs * table.count("outputs", values_range).value_or(1);
  if (size > max_weights) {
    table.fail("outputs", fmt::format("an operation has at most {} weights", max_weights));
  }
  if (table.has("weights") && dot.weights.size() != size) {
    table.fail("weights", fmt::format("give `inputs` times `outputs` of them, which is {}, not {}",
                                      size, dot.weights.size()));
  }
  while (dot.weights.size() < size) dot.weights.push_back(photonics::random_value(rng));
  return dot;
}

photonics::PatternMatch read_match(const Settings& table) {
  table.allow_only({"name", "kind", "pattern", "tolerance"});
  photonics::PatternMatch match{
      .pattern = read_values(table, "pattern"),
      .tolerance = static_cast<int>(table.count("tolerance", {0, 2 * max_value}).value_or(0))};
  if (match.pattern.empty()) table.fail("pattern", "give a list of values, such as [255, 0, 255]");
  return match;
}

photonics::Operation read_operation(const Settings& table, const KeyedRng& rng) {
  table.require({"name", "kind"});
  const std::string name = table.parsed("name", parse_name).value_or("");
  const auto kind = table.choice("kind", primitive_words);
  if (kind == Primitive::dot) return {name, read_dot(table, rng)};
  if (kind == Primitive::match) return {name, read_match(table)};
  table.allow_only({"name", "kind", "function"});
  return {name,
          table.choice("function", function_words).value_or(photonics::NonlinearFunction::relu)};
}

ComputeSite read_site(const Settings& table, ComputeSite site) {
  if (const auto rate = table.rate("rate", rate_range)) site.rate = rate;
  if (const auto slots = table.count("slots", {1, max_operations})) site.slots = slots;
  site.latency = table.duration("latency", {0s, 1s}).value_or(site.latency);
  if (!table.has("offers")) return site;
  const auto offers = table.parsed_list(
      "offers", [](std::string_view word) { return choose(word, primitive_words); });
  site.offers = {offers.begin(), offers.end()};
  return site;
}

bool joins_switches(const Topology& topology, NodeId one, NodeId other) {
  return topology.node(one).is_switch && topology.node(other).is_switch;
}

// One that names no link is on every link between two switches, and sets the others' defaults.
void read_transponders(const Settings& file, const Topology& topology,
                       std::vector<ComputeSite>& sites) {
  const ComputeSite plain{.offers = all_primitives(), .slots = 1};
  std::optional<ComputeSite> everywhere;
  const std::vector<Settings> tables = file.tables("transponder");
  for (const Settings& table : tables) {
    table.allow_only({"from", "to", "offers", "slots", "rate", "latency"});
    if (table.has("from") || table.has("to")) continue;
    if (everywhere)
      table.fail("from", "an earlier [[transponder]] is for every link too; name a link");
    everywhere = read_site(table, plain);
  }

  std::map<std::pair<NodeId, NodeId>, ComputeSite> by_ends;
  for (const Settings& table : tables) {
    if (!table.has("from") && !table.has("to")) continue;
    table.require({"from", "to"});
    const NodeId from = read_node_name(table, "from", topology).value_or(NodeId{});
    const NodeId to = read_node_name(table, "to", topology).value_or(NodeId{});
    if (!topology.cable_between(from, to) || !joins_switches(topology, from, to)) {
      table.fail("to", fmt::format("a transponder is on a link between two switches, and none such "
                                   "joins '{}' and '{}'",
                                   topology.name(from), topology.name(to)));
    }
    if (!by_ends.emplace(std::minmax(from, to), read_site(table, everywhere.value_or(plain)))
             .second) {
      table.fail("to", "an earlier [[transponder]] is on this link; one serves both ways");
    }
  }
  for (const NodeId node : topology.switches()) {
    for (const Topology::LinkEnd& link_end : topology.link_ends(node)) {
      if (everywhere && joins_switches(topology, node, link_end.peer)) {
        by_ends.emplace(std::minmax(node, link_end.peer), *everywhere);
      }
    }
  }
  for (auto& [ends, site] : by_ends) {
    std::tie(site.one, site.other) = ends;
    sites.push_back(site);
  }
}

void read_servers(const Scenario& scenario, std::vector<ComputeSite>& sites) {
  const Topology& topology = scenario.topology();
  for (const Settings& table : scenario.source.tables("server")) {
    table.allow_only({"host", "rate", "latency"});
    table.require({"host"});
    const NodeId host = read_free_host(table, "host", scenario).value_or(NodeId{});
    if (std::ranges::count(sites, host, &ComputeSite::other) > 0) {
      table.fail("host", "an earlier [[server]] is on this host");
    }
    sites.push_back(read_site(table, {.one = topology.link_ends(host).front().peer,
                                      .other = host,
                                      .is_server = true,
                                      .offers = all_primitives()}));
  }
}

}  // namespace

photonics::FibreProblem read_fibre(const Scenario& scenario) {
  photonics::FibreProblem fibre;
  for (const Settings& table : scenario.source.tables("operation")) {
    if (fibre.operations.size() == max_operations) {
      table.fail("name", fmt::format("a scenario has at most {} operations", max_operations));
    }
    photonics::Operation operation =
        read_operation(table, KeyedRng{scenario.seed, key_of_weights, fibre.operations.size()});
    if (std::ranges::count(fibre.operations, operation.name, &photonics::Operation::name) > 0) {
      table.fail("name", "an earlier [[operation]] has this name too");
    }
    fibre.operations.push_back(std::move(operation));
  }
  read_transponders(scenario.source, scenario.topology(), fibre.sites);
  if (!scenario.planner.uses_transponders) fibre.sites.clear();
  read_servers(scenario, fibre.sites);
  return fibre;
}

}  // namespace triode

#include "triode/experiments/scenario/topology_reader.hpp"

#include <cctype>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/node/config/switch_config.hpp"
#include "triode/planning/graph_files/graph_file.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

enum class Shape : std::uint8_t { star, leaf_spine, fat_tree, file, listed };

constexpr auto shape_words = std::to_array<Keyword<Shape>>({{"star", Shape::star},
                                                            {"leaf-spine", Shape::leaf_spine},
                                                            {"fat-tree", Shape::fat_tree},
                                                            {"file", Shape::file}});
constexpr auto node_words = std::to_array<Keyword<bool>>({{"host", false}, {"switch", true}});
constexpr auto sizing_keys = std::to_array<Keyword<Shape>>({{"hosts", Shape::star},
                                                            {"leaves", Shape::leaf_spine},
                                                            {"spines", Shape::leaf_spine},
                                                            {"hosts_per_leaf", Shape::leaf_spine},
                                                            {"k", Shape::fat_tree},
                                                            {"path", Shape::file},
                                                            {"hosts_per_switch", Shape::file},
                                                            {"delay_per_km", Shape::file}});

constexpr std::size_t max_name = 48;
constexpr std::size_t max_k = 24;
constexpr Range<std::size_t> copies_range{0, 1'000'000};

// The queue holds a window of 4,096 blocks of 1,024 values, as a root may close them all at once.
constexpr LinkSettings default_link{.rate = default_rate, .queue = mebibytes(32), .delay = 1us};

TopologyDefaults read_defaults(const Settings& table) {
  TopologyDefaults defaults{.link = read_link(table, default_link)};
  defaults.switch_node.memory = table.size("switch_memory", memory_range);
  defaults.switch_node.copies = table.count("switch_copies", copies_range);
  defaults.host.aggregation = defaults.switch_node.aggregation = read_aggregation_speed(table, {});
  return defaults;
}

// Once the kind is stated, another kind's key is no error, so that one file can serve them all.
Shape read_shape(const Settings& file, std::vector<std::string>& warnings) {
  const Settings table = file.table("topology");
  const bool is_listed = file.has("node") && !table.has("hosts");
  const Shape shape =
      table.choice("kind", shape_words).value_or(is_listed ? Shape::listed : Shape::star);
  for (const auto& [key, owner] : sizing_keys) {
    if (!table.has(key) || owner == shape) continue;
    const std::string owners = fmt::format("kind = \"{}\"", word_for(owner, shape_words));
    if (!table.has("kind")) table.fail(key, fmt::format("this key is for {}; add that", owners));
    warnings.push_back(fmt::format("topology.{} is for {}, so it is idle", key, owners));
  }
  return shape;
}

Topology from_file(const Settings& table, const TopologyDefaults& defaults,
                   std::vector<std::string>& warnings) {
  table.require({"path"});
  const std::filesystem::path path = table.path("path").value_or("");
  const GraphFile graph = table.blaming(
      "path", [&] { return GraphFile::read(path, defaults.link.rate.value_or(default_rate)); });
  warnings.insert(warnings.end(), graph.warnings.begin(), graph.warnings.end());
  const bool has_hosts = std::ranges::any_of(graph.nodes, &GraphFile::Vertex::is_host);
  const std::size_t hosts =
      table.count("hosts_per_switch", {0, max_ports}).value_or(has_hosts ? 0 : 1);
  const auto delay_per_km = table.duration("delay_per_km", {0s, 1ms});
  const auto unmeasured = std::ranges::count_if(
      graph.links, [](const GraphFile::Edge& link) { return !link.kilometres && !link.delay; });
  if (delay_per_km && unmeasured > 0) {
    warnings.push_back(
        fmt::format("{}: {} of its links have no known length, so they get the default `delay`",
                    path.filename().string(), unmeasured));
  }
  const auto measured = std::ranges::count_if(
      graph.links, [](const GraphFile::Edge& link) { return link.kilometres > 0 && !link.delay; });
  if (!delay_per_km && measured > 0) {
    warnings.push_back(
        fmt::format("{}: {} of its links have a length but no delay, so they get the default "
                    "`delay`, {}; for delays by length, set topology.delay_per_km (5us in fibre)",
                    path.filename().string(), measured, to_string(defaults.link.delay)));
  }
  return table.blaming("path", [&] { return graph.topology(defaults, hosts, delay_per_km); });
}

Topology generate(const Settings& table, Shape shape, const TopologyDefaults& defaults,
                  std::size_t hosts_wanted, std::vector<std::string>& warnings) {
  if (shape == Shape::listed) return {};
  if (shape == Shape::file) return from_file(table, defaults, warnings);
  if (shape == Shape::star) {
    const std::size_t hosts = table.count("hosts", {1, max_ports}).value_or(hosts_wanted);
    return table.blaming("hosts", [&] { return make_star(hosts, defaults); });
  }
  if (shape == Shape::fat_tree) {
    table.require({"k"});
    const std::size_t k = table.count("k", {2, max_k}).value_or(2);
    if (k % 2 != 0) table.fail("k", "give an even number");
    return make_fat_tree(k, defaults);
  }
  table.require({"leaves", "spines", "hosts_per_leaf"});
  const auto count = [&](const char* key) { return table.count(key, {1, max_ports}).value_or(1); };
  const LeafSpine size{count("leaves"), count("spines"), count("hosts_per_leaf")};
  return table.blaming("leaves", [&] { return make_leaf_spine(size, defaults); });
}

// A [[node]] adds a node, or changes the generated one of that name.
void read_node(const Settings& table, const TopologyDefaults& defaults, Topology& topology,
               std::set<std::string>& seen) {
  table.allow_only({"name", "kind", "memory", "copies", "aggregates", "aggregation_rate",
                    "aggregation_latency", "program", "options"});
  table.require({"name"});
  const std::string name = table.parsed("name", parse_name).value_or("");
  if (!seen.insert(name).second) table.fail("name", "an earlier [[node]] has this name too");
  const auto is_switch = table.choice("kind", node_words);
  if (!topology.find(name)) {
    if (!is_switch) {
      table.fail("kind", fmt::format("'{}' is new, so say whether it is a host or a switch", name));
    }
    Node fresh = *is_switch ? defaults.switch_node : defaults.host;
    fresh.name = name;
    table.blaming("name", [&] { topology.add(fresh); });
  }
  Node& node = topology.node(topology.named(name));
  if (is_switch.value_or(node.is_switch) != node.is_switch) {
    table.fail("kind", fmt::format("'{}' is a {}", name, word_for(node.is_switch, node_words)));
  }
  if (const auto memory = table.size("memory", memory_range)) node.memory = memory;
  if (const auto copies = table.count("copies", copies_range)) node.copies = copies;
  node.aggregates = table.flag("aggregates").value_or(node.aggregates);
  node.aggregation = read_aggregation_speed(table, node.aggregation);
}

// A [[link]] adds a link, or changes the generated one between those nodes.
void read_cable(const Settings& table, const TopologyDefaults& defaults, Topology& topology,
                std::set<std::size_t>& seen) {
  table.allow_only({"from", "to", "rate", "queue", "delay", "jitter", "loss", "ecn_threshold"});
  table.require({"from", "to"});
  const NodeId from = read_node_name(table, "from", topology).value_or(NodeId{});
  const NodeId to = read_node_name(table, "to", topology).value_or(NodeId{});
  if (!topology.cable_between(from, to)) {
    table.blaming("to", [&] { topology.connect(from, to, defaults.link); });
  }
  const std::size_t index = topology.cable_between(from, to).value_or(0);
  if (!seen.insert(index).second) {
    table.fail("to", "an earlier [[link]] joins these two; a link runs both ways");
  }
  topology.cable(index) = read_link(table, topology.cable(index));
}

}  // namespace

Topology read_topology(const Settings& file, std::size_t hosts_wanted,
                       std::vector<std::string>& warnings) {
  const Settings table = file.table("topology");
  table.allow_only({"kind",
                    "hosts",
                    "leaves",
                    "spines",
                    "hosts_per_leaf",
                    "k",
                    "path",
                    "hosts_per_switch",
                    "delay_per_km",
                    "switch_copies",
                    "rate",
                    "delay",
                    "jitter",
                    "loss",
                    "queue",
                    "ecn_threshold",
                    "mtu",
                    "switch_memory",
                    "aggregation_rate",
                    "aggregation_latency",
                    "program",
                    "options"});
  const TopologyDefaults defaults = read_defaults(table);
  Topology topology = generate(table, read_shape(file, warnings), defaults, hosts_wanted, warnings);
  std::set<std::string> names;
  for (const Settings& node : file.tables("node")) read_node(node, defaults, topology, names);
  std::set<std::size_t> cables;
  for (const Settings& link : file.tables("link")) read_cable(link, defaults, topology, cables);
  for (const std::string& name : names) {
    if (topology.link_ends(topology.named(name)).empty())
      warnings.push_back(fmt::format("'{}' has no link", name));
  }
  return topology;
}

std::string parse_name(std::string_view name) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  if (name.empty() || name.size() > max_name || !std::ranges::all_of(name, is_plain) ||
      std::isalpha(static_cast<unsigned char>(name.front())) == 0) {
    throw InputError{fmt::format(
        "a name is a letter and then up to {} letters, digits, hyphens, underscores or dots",
        max_name - 1)};
  }
  return std::string{name};
}

std::optional<NodeId> read_node_name(const Settings& table, std::string_view key,
                                     const Topology& topology) {
  return table.parsed(key, std::bind_front(&Topology::named, &topology));
}

NodeId host_named(const Topology& topology, std::string_view name) {
  const NodeId id = topology.named(name);
  if (topology.node(id).is_switch) throw InputError{fmt::format("'{}' is no host", name)};
  return id;
}

std::optional<NodeId> read_host(const Settings& table, std::string_view key,
                                const Topology& topology) {
  return table.parsed(key, [&](std::string_view name) { return host_named(topology, name); });
}

}  // namespace triode

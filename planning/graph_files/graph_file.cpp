#include "triode/planning/graph_files/graph_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/pending/disjoint_sets.hpp>
#include <cctype>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <map>
#include <numbers>
#include <string_view>
#include <utility>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/planning/graph_files/graph_formats.hpp"
#include "triode/platform/files/whole_file.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_label = 32;
constexpr Duration max_delay = 10s;
constexpr double earths_radius_km = 6371;

struct Coordinates {
  double latitude;  // in radians
  double longitude;
};

double kilometres_between(Coordinates one, Coordinates other) {
  const auto haversine = [](double angle) { return std::pow(std::sin(angle / 2), 2); };
  const double share = haversine(one.latitude - other.latitude) +
                       (std::cos(one.latitude) * std::cos(other.latitude) *
                        haversine(one.longitude - other.longitude));
  return 2 * earths_radius_km * std::asin(std::sqrt(std::min(share, 1.0)));
}

std::optional<Coordinates> coordinates_of(const Settings& node) {
  constexpr double degree = std::numbers::pi / 180;
  const auto latitude = node.number("Latitude", {-90, 90});
  const auto longitude = node.number("Longitude", {-360, 360});
  if (!latitude || !longitude) return std::nullopt;
  return Coordinates{*latitude * degree, *longitude * degree};
}

// Makes a node name from a label. Each run of characters that a name cannot have becomes one
// underscore.
std::string sanitised_name(std::string_view label) {
  std::string name;
  for (const char letter : label) {
    const bool is_plain =
        std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-' || letter == '.';
    if (name.size() < max_label && (is_plain || (!name.empty() && name.back() != '_'))) {
      name += is_plain ? letter : '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  return name.empty() || std::isalpha(static_cast<unsigned char>(name.front())) == 0 ? 's' + name
                                                                                     : name;
}

// NetworkX writes a grid's ids as lists, such as [0, 1].
SettingNode with_lists_as_ids(SettingNode file) {
  const auto is_value = [](const SettingNode& part) {
    return part.kind == SettingNode::Kind::value;
  };
  for (SettingNode& list : file.children) {
    for (SettingNode& element : list.children) {
      for (SettingNode& entry : element.children) {
        const bool is_id = entry.key == "id" || entry.key == "source" || entry.key == "target";
        if (!is_id || entry.kind != SettingNode::Kind::list ||
            !std::ranges::all_of(entry.children, is_value))
          continue;
        for (const SettingNode& part : std::exchange(entry.children, {}))
          entry.text += (entry.text.empty() ? "" : ", ") + part.text;
        entry.kind = SettingNode::Kind::value;
      }
    }
  }
  return file;
}

// Python writes NaN and Infinity, which are not valid JSON. Quoted, they are read as in the other
// formats.
std::string with_non_numbers_quoted(std::string_view json) {
  constexpr auto words = std::to_array<std::string_view>({"NaN", "Infinity", "-Infinity"});
  std::string text;
  bool is_in_string = false;
  while (!json.empty()) {
    const auto* word =
        std::ranges::find_if(words, [&](std::string_view each) { return json.starts_with(each); });
    if (!is_in_string && word != words.end()) {
      text += fmt::format("\"{}\"", *word);
      json.remove_prefix(word->size());
      continue;
    }
    if (json.front() == '"') is_in_string = !is_in_string;
    const std::string_view next = json.substr(0, json.front() == '\\' ? 2 : 1);
    text += next;
    json.remove_prefix(next.size());
  }
  return text;
}

// Whether the value is a placeholder that graph libraries write for a missing attribute.
bool is_missing(const SettingNode& entry) {
  if (entry.kind != SettingNode::Kind::value) return false;
  if (entry.key == "id" || entry.key == "source" || entry.key == "target") return false;
  const std::string text = boost::algorithm::trim_copy(entry.text);
  if (entry.key == "label" || entry.key == "name") {  // Nan is a town, and NA a continent
    return text.empty() || text == "nan" || text == "NaN" || text == "NAN";
  }
  constexpr auto words = std::to_array<std::string_view>(
      {"", "nan", "-nan", "+nan", "na", "<na>", "n/a", "none", "null"});
  return std::ranges::count(words, boost::algorithm::to_lower_copy(text)) > 0;
}

SettingNode without_missing_values(SettingNode file) {
  for (SettingNode& list : file.children) {
    for (SettingNode& element : list.children) std::erase_if(element.children, is_missing);
  }
  return file;
}

std::pair<std::string, SettingNode> parsed(const std::filesystem::path& path) {
  const std::string text = read_text_file(path, GraphFile::max_size);
  const std::string name = path.string();
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string::npos) throw InputError{name + ": the file is empty"};
  if (text[first] == '<') return {"GraphML", parse_graphml(text, name)};
  if (text[first] == '{' || text[first] == '[')
    return {"node-link JSON", with_lists_as_ids(parse_json(with_non_numbers_quoted(text), name))};
  return {"GML", parse_gml(text, name)};
}

class GraphReader {
 public:
  GraphReader(GraphFile& graph, BitRate default_rate)
      : graph_{graph}, default_rate_{default_rate} {}

  void read(const Settings& file) {
    if (!file.has("edges")) file.require({"nodes", "links"});
    if (file.has("edges") && file.has("links"))
      file.fail("links", "there are `edges` too; keep one list");
    for (const Settings& node : file.tables("nodes")) add_node(node);
    if (graph_.nodes.empty()) file.fail("nodes", "the graph has no nodes");
    name_nodes();
    const bool is_directed = file.flag("directed").value_or(false);
    for (const Settings& edge : file.tables(file.has("edges") ? "edges" : "links"))
      add_edge(edge, is_directed);
    find_components();
    graph_.uneven_links =
        static_cast<std::size_t>(std::ranges::count_if(bundles_, [](const auto& entry) {
          const auto [there, back] = entry.second.bits_per_second;
          return back > 0 && back != there;
        }));
  }

 private:
  // Accumulates the links between two nodes. In a directed file the two directions become one link,
  // with the faster one's rate.
  struct ParallelLinks {
    std::size_t link;
    std::array<std::uint64_t, 2> bits_per_second{};
  };

  void add_node(const Settings& node) {
    if (graph_.format == "GML" && node.has("graph"))
      node.fail("graph", "this node holds a graph; flatten it");
    const std::string id = node.text("id").value_or(std::to_string(graph_.nodes.size()));
    if (!index_of_.emplace(id, graph_.nodes.size()).second) {
      node.fail("id", fmt::format("an earlier node has the id '{}' too", id.substr(0, 80)));
    }
    const std::string kind = node.text(node.has("kind") ? "kind" : "type").value_or("");
    graph_.nodes.push_back(
        {.id = id,
         .name = sanitised_name(node.text(node.has("label") ? "label" : "name").value_or(id)),
         .is_host = kind == "host"});
    coordinates_.push_back(coordinates_of(node));
  }

  // Makes the names unique, because labels, unlike ids, may repeat.
  void name_nodes() {
    std::map<std::string, std::size_t> uses;
    for (const GraphFile::Vertex& node : graph_.nodes) ++uses[node.name];
    for (std::size_t index = 0; index < graph_.nodes.size(); ++index) {
      std::string& name = graph_.nodes[index].name;
      if (uses.at(name) == 1) continue;
      name += fmt::format("_{}", index);
      while (!uses.emplace(name, 1).second) name += '_';
    }
  }

  [[nodiscard]] std::size_t end_of(const Settings& edge, std::string_view key) const {
    edge.require({key});
    const std::string id = edge.text(key).value_or("");
    if (!index_of_.contains(id))
      edge.fail(key, fmt::format("no node has the id '{}'", id.substr(0, 80)));
    return index_of_.at(id);
  }

  BitRate rate_of(const Settings& edge) {
    if (const auto rate = edge.rate("rate", rate_range)) return *rate;
    const auto raw =
        edge.number("LinkSpeedRaw", {static_cast<double>(rate_range.min.bits_per_second),
                                     static_cast<double>(rate_range.max.bits_per_second)});
    if (!raw) ++graph_.links_with_no_speed;
    return raw ? BitRate{static_cast<std::uint64_t>(*raw)} : default_rate_;
  }

  void add_edge(const Settings& edge, bool is_directed) {
    const std::size_t from = end_of(edge, "source");
    const std::size_t to = end_of(edge, "target");
    if (from == to) {
      ++graph_.self_loops;
      return;
    }
    const auto [entry, is_new] =
        bundles_.try_emplace(std::minmax(from, to), ParallelLinks{graph_.links.size()});
    if (is_new) graph_.links.push_back({.from = from, .to = to});
    GraphFile::Edge& link = graph_.links[entry->second.link];
    auto& ways = entry->second.bits_per_second;
    std::uint64_t& way =
        ways[edge.flag("directed").value_or(is_directed) && from != link.from ? 1 : 0];
    graph_.parallel_links += way > 0 ? 1 : 0;
    way = std::min(way + rate_of(edge).bits_per_second, rate_range.max.bits_per_second);
    link.rate = {std::ranges::max(ways)};
    link.delay = std::max(link.delay, edge.duration("delay", {0s, max_delay}));

    auto length = edge.number("dist", {0, 1e6});
    const std::optional<Coordinates>& one = coordinates_[from];
    const std::optional<Coordinates>& other = coordinates_[to];
    if (!length && one && other) length = kilometres_between(*one, *other);
    link.kilometres = std::max(link.kilometres, length);
  }

  void find_components() {
    boost::disjoint_sets_with_storage<> sets{graph_.nodes.size()};
    for (const GraphFile::Edge& link : graph_.links) sets.union_set(link.from, link.to);
    std::map<std::size_t, std::size_t> numbers;
    for (std::size_t node = 0; node < graph_.nodes.size(); ++node) {
      graph_.nodes[node].component =
          numbers.emplace(sets.find_set(node), numbers.size()).first->second;
    }
    graph_.components = numbers.size();
  }

  GraphFile& graph_;
  BitRate default_rate_;
  std::map<std::string, std::size_t> index_of_;
  std::vector<std::optional<Coordinates>> coordinates_;
  std::map<std::pair<std::size_t, std::size_t>, ParallelLinks> bundles_;
};

}  // namespace

GraphFile GraphFile::read(const std::filesystem::path& path, BitRate default_rate) {
  auto [format, tree] = parsed(path);
  GraphFile graph{.format = std::move(format)};
  GraphReader{graph, default_rate}.read(Settings::of(without_missing_values(std::move(tree))));
  const std::string file = path.filename().string();
  if (graph.links_with_no_speed > 0) {
    graph.warnings.push_back(
        fmt::format("{}: {} of its links have no speed, so they get the default `rate`, {}", file,
                    graph.links_with_no_speed, to_string(default_rate)));
  }
  if (graph.uneven_links > 0) {
    graph.warnings.push_back(
        fmt::format("{}: {} of its links have another speed each way, so they get the faster", file,
                    graph.uneven_links));
  }
  if (graph.components > 1) {
    graph.warnings.push_back(
        fmt::format("{}: it has {} separate components, and a job must lie within one", file,
                    graph.components));
  }
  return graph;
}

Topology GraphFile::topology(const TopologyDefaults& defaults, std::size_t hosts_per_switch,
                             std::optional<Duration> delay_per_km) const {
  Topology made;
  for (const Vertex& vertex : nodes) {
    Node node = vertex.is_host ? defaults.host : defaults.switch_node;
    node.name = vertex.name;
    made.add(std::move(node));
  }
  for (const Edge& edge : links) {
    LinkSettings link = defaults.link;
    link.rate = edge.rate;
    if (delay_per_km && edge.kilometres)
      link.delay = std::chrono::round<Duration>(*edge.kilometres * *delay_per_km);
    link.delay = std::min(edge.delay.value_or(link.delay), max_delay);
    link.jitter = std::min(link.jitter, link.delay);
    made.connect(NodeId{edge.from}, NodeId{edge.to}, link);
  }
  std::size_t number = 0;
  for (const NodeId rack : made.switches()) {
    for (std::size_t i = 0; i < hosts_per_switch; ++i) {
      Node host = defaults.host;
      do {
        host.name = fmt::format("h{}", ++number);
      } while (made.find(host.name));
      made.connect(made.add(std::move(host)), rack, defaults.link);
    }
  }
  return made;
}

}  // namespace triode

#include "triode/experiments/plans/graph_reports.hpp"

#include "triode/experiments/scenario/topology_reader.hpp"
#include "triode/planning/graph_files/graph_file.hpp"
#include "triode/planning/graph_files/steiner_file.hpp"
#include "triode/planning/multicast/cheapest_tree.hpp"

namespace triode {

SteinerReport SteinerReport::of(const std::filesystem::path& file, std::uint64_t seed) {
  // A few seconds in all.
  constexpr planning::TreeEffort steiner_effort{.flow_columns = 6000, .search_work = 200'000'000};
  const planning::CopyGraph graph = read_steiner_file(file);
  const auto found = planning::cheapest_tree(graph, steiner_effort, KeyedRng{seed});
  if (!found)
    throw InputError{file.string() + ": the terminals are not connected, so no tree joins them"};
  const double cost = found->tree.cost;
  SteinerReport report{graph.budgets.size(), graph.receivers.size() + 1, graph.source + 1, cost};
  if (cost == std::floor(cost)) report.cost = static_cast<std::uint64_t>(cost);
  if (found->bound) report.lower_bound = std::min(std::round(*found->bound * 1e6) / 1e6, cost);
  for (const std::size_t arc : found->tree.arcs)
    report.edges.push_back({graph.arcs[arc].from + 1, graph.arcs[arc].to + 1});
  return report;
}

TopologyReport TopologyReport::of(const std::filesystem::path& file) {
  const GraphFile graph = GraphFile::read(file, default_rate);
  TopologyReport report{.format = graph.format,
                        .nodes = graph.nodes.size(),
                        .links = graph.links.size(),
                        .components = graph.components,
                        .parallel_links = graph.parallel_links,
                        .self_loops = graph.self_loops,
                        .links_with_no_speed = graph.links_with_no_speed,
                        .warnings = graph.warnings};
  for (const GraphFile::Vertex& node : graph.nodes)
    report.names.push_back(
        {node.id, node.name, node.is_host ? "host" : "switch", node.component + 1});
  return report;
}

}  // namespace triode

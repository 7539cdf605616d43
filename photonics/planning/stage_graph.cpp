#include "triode/photonics/planning/stage_graph.hpp"

#include <algorithm>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/dijkstra_shortest_paths_no_color_map.hpp>
#include <map>

namespace triode::photonics {
namespace {

struct WeightedArc {
  double weight;
  std::size_t index;
};

using Digraph = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS,
                                      boost::no_property, WeightedArc>;

Microseconds time_through(const std::optional<BitRate>& rate, Duration delay, double bits) {
  const double seconds = rate ? bits / static_cast<double>(rate->bits_per_second) : 0;
  return delay + std::chrono::duration<double>{seconds};
}

Microseconds time_on(const Topology& topology, const Topology::LinkEnd& link_end, double bits) {
  const LinkSettings& link = topology.cables()[link_end.cable];
  return time_through(link.rate, link.delay, bits);
}

}  // namespace

double share_of_usable_rate(const ComputeSite& site, double bits_a_second) {
  if (!site.rate) return 0;
  return bits_a_second / (max_utilisation * static_cast<double>(site.rate->bits_per_second));
}

// A site is modelled at the far end of its link. The destination host is the place that follows the
// switches.
StageGraph::StageGraph(const Topology& topology, const FibreProblem& problem,
                       const RequestStream& stream)
    : stages_{stream.chain.size() + 1},
      places_{topology.switches().size() + 1},
      start_{vertex(topology.position(topology.link_ends(stream.from).front().peer), 0)},
      finish_{vertex(places_ - 1, stages_ - 1)},
      first_link_{time_on(topology, topology.link_ends(stream.from).front(), stream.wire_bits(0))} {
  const Topology::LinkEnd& last_link = topology.link_ends(stream.to).front();
  add_hops(topology, stream, last_link.peer, last_link.peer_port, places_ - 1);

  std::map<std::optional<std::size_t>, std::size_t> site_on_cable;
  for (std::size_t index = 0; const ComputeSite& site : problem.sites) {
    site_on_cable[topology.cable_between(site.other, site.one)] = index++;
  }
  for (const NodeId node : topology.switches()) {
    for (std::size_t number = 1; number <= topology.link_ends(node).size(); ++number) {
      const Topology::LinkEnd& link_end = topology.link_end(node, Port{number});
      const bool is_to_a_switch = topology.node(link_end.peer).is_switch;
      const auto site = site_on_cable.find(link_end.cable);
      if (site == site_on_cable.end()) {
        if (is_to_a_switch)
          add_hops(topology, stream, node, Port{number}, topology.position(link_end.peer));
        continue;
      }
      const std::size_t place = places_++;
      add_hops(topology, stream, node, Port{number}, place);
      add_operations(problem, stream,
                     {.site = site->second, .entered_from = node, .port = Port{number}}, place);
      // A packet leaves a transponder at the next switch, and returns from a server over the same
      // link.
      for (std::size_t stage = 0; stage < stages_; ++stage) {
        arcs_.push_back(
            {.from = vertex(place, stage),
             .to = vertex(topology.position(is_to_a_switch ? link_end.peer : node), stage),
             .time = is_to_a_switch ? Microseconds{}
                                    : time_on(topology, link_end, stream.wire_bits(stage)),
             .stage = stage});
      }
    }
  }
}

void StageGraph::add_hops(const Topology& topology, const RequestStream& stream, NodeId node,
                          Port port, std::size_t place) {
  for (std::size_t stage = 0; stage < stages_; ++stage) {
    arcs_.push_back(
        {.from = vertex(topology.position(node), stage),
         .to = vertex(place, stage),
         .time = time_on(topology, topology.link_end(node, port), stream.wire_bits(stage)),
         .stage = stage,
         .hop = StreamRoute::Hop{node, port, stage}});
  }
}

void StageGraph::add_operations(const FibreProblem& problem, const RequestStream& stream,
                                StreamRoute::Stop stop, std::size_t place) {
  const ComputeSite& site = problem.sites[stop.site];
  for (std::size_t stage = 0; stage < stream.chain.size(); ++stage) {
    const double bits = stream.wire_bits(stage);
    if (!site.offers.contains(problem.operations[stream.chain[stage]].primitive()) ||
        !SiteUse{}.has_room(site, stream, stage)) {
      continue;
    }
    arcs_.push_back({.from = vertex(place, stage),
                     .to = vertex(place, stage + 1),
                     .time = time_through(site.rate, site.latency, bits),
                     .stage = stage,
                     .stop = stop});
  }
}

std::optional<StreamRoute> StageGraph::shortest_route(const MayUse& may_use) const {
  Digraph graph{vertices()};
  for (std::size_t index = 0; index < arcs_.size(); ++index) {
    const Arc& arc = arcs_[index];
    if (arc.stop && !may_use(arc.stage, arc.stop->site)) continue;
    boost::add_edge(arc.from, arc.to, WeightedArc{arc.time.count(), index}, graph);
  }
  std::vector<std::size_t> before(vertices());
  boost::dijkstra_shortest_paths_no_color_map(
      graph, start_,
      boost::predecessor_map(before.data()).weight_map(get(&WeightedArc::weight, graph)));
  if (before[finish_] == finish_) return std::nullopt;

  StreamRoute route{.latency = first_link_};
  for (std::size_t at = finish_; at != start_; at = before[at]) {
    const Arc& arc = arcs_[graph[boost::edge(before[at], at, graph).first].index];
    route.latency += arc.time;
    if (arc.hop) route.hops.push_back(*arc.hop);
    if (arc.stop) route.stops.push_back(*arc.stop);
  }
  std::ranges::reverse(route.hops);
  std::ranges::reverse(route.stops);
  return route;
}

}  // namespace triode::photonics

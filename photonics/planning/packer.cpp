#include "triode/photonics/planning/packer.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "triode/planning/model/indices.hpp"

namespace triode::photonics {
namespace {

// The search's budget counts work and not time, so that a run repeats on any machine.
constexpr std::size_t arcs_to_visit = 10'000'000;
constexpr std::size_t rounds_for_each_stream = 100;

// A stream with no stops has no route yet.
using Routes = std::vector<StreamRoute>;

class GreedyPlacer {
 public:
  GreedyPlacer(const FibreProblem& problem, std::span<const StageGraph> graphs)
      : problem_{problem}, graphs_{graphs}, order_{planning::indices(graphs.size())} {}

  std::optional<Routes> run() {
    Routes best = repacked(Routes(graphs_.size()), order_.size());
    for (std::size_t round = 0;
         round < rounds_for_each_stream * order_.size() && work_ < arcs_to_visit; ++round) {
      // Usually reroute a few streams, but sometimes all, because a shared slot is freed only if
      // all its streams leave.
      Routes other = repacked(best, 1 + rng_.below(1 + rng_.below(order_.size())));
      if (score_of(other) <= score_of(best)) best = std::move(other);
    }
    return score_of(best).first == 0 ? std::optional{best} : std::nullopt;
  }

 private:
  [[nodiscard]] std::pair<std::ptrdiff_t, Microseconds> score_of(const Routes& routes) const {
    return {std::ranges::count_if(routes, [](const auto& route) { return route.stops.empty(); }),
            mean_latency(problem_, routes)};
  }

  Routes repacked(Routes routes, std::size_t count) {
    rng_.shuffle(order_);
    for (const std::size_t stream : std::span{order_}.first(count)) routes[stream] = {};
    std::vector<SiteUse> uses = SiteUse::of(problem_, routes);
    for (const std::size_t stream : order_) {
      if (routes[stream].stops.empty()) routes[stream] = admit(stream, uses);
    }
    return routes;
  }

  // Routes one stream. If its own chain overloads a site, one of its operations is barred from that
  // site, and the search repeats.
  StreamRoute admit(std::size_t index, std::vector<SiteUse>& uses) {
    const RequestStream& stream = problem_.streams[index];
    std::set<std::pair<std::size_t, std::size_t>> barred;
    const auto has_room = [&](std::size_t stage, std::size_t site) {
      return !barred.contains({stage, site}) &&
             uses[site].has_room(problem_.sites[site], stream, stage);
    };
    while (auto route = graphs_[index].shortest_route(has_room)) {
      work_ += graphs_[index].arcs().size();
      std::vector<SiteUse> after = uses;
      const auto& stops = route->stops;
      std::size_t stage = 0;
      for (; stage < stops.size() &&
             after[stops[stage].site].has_room(problem_.sites[stops[stage].site], stream, stage);
           ++stage) {
        after[stops[stage].site].add(stream, stage);
      }
      if (stage == stops.size()) {
        uses = std::move(after);
        return std::move(*route);
      }
      const std::size_t site = stops[stage].site;
      const auto first = std::ranges::find(stops, site, &StreamRoute::Stop::site) - stops.begin();
      barred.emplace(rng_.below(2) == 0 ? stage : static_cast<std::size_t>(first), site);
    }
    work_ += graphs_[index].arcs().size();
    return {};
  }

  const FibreProblem& problem_;
  std::span<const StageGraph> graphs_;
  std::vector<std::size_t> order_;
  KeyedRng rng_{1};
  std::size_t work_ = 0;
};

}  // namespace

std::optional<Routes> pack(const FibreProblem& problem, std::span<const StageGraph> graphs) {
  return GreedyPlacer{problem, graphs}.run();
}

}  // namespace triode::photonics

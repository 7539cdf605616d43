#include "triode/photonics/planning/fibre_planner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "triode/photonics/planning/allocation.hpp"
#include "triode/photonics/planning/packer.hpp"

namespace triode::photonics {
namespace {

constexpr std::size_t max_arcs = 2'000'000;

std::string why_no_route(const FibreProblem& problem, const RequestStream& stream) {
  for (std::size_t stage = 0; stage < stream.chain.size(); ++stage) {
    const Operation& operation = problem.operations[stream.chain[stage]];
    const auto offers_it = [&](const ComputeSite& site) {
      return site.offers.contains(operation.primitive());
    };
    const auto can_do_it = [&](const ComputeSite& site) {
      return offers_it(site) && SiteUse{}.has_room(site, stream, stage);
    };
    if (std::ranges::none_of(problem.sites, offers_it)) {
      return fmt::format("no transponder or server offers the kind of '{}'", operation.name);
    }
    if (std::ranges::none_of(problem.sites, can_do_it)) {
      return fmt::format(
          "'{}' gets {:.4g} Mbit/s, which is over {:.0f}% of the `rate` of any site for it",
          operation.name, stream.bits_a_second(stage) / 1e6, 100 * max_utilisation);
    }
  }
  return "the transponders and servers that it needs are out of reach";
}

// `alone` is the mean latency if each stream had the network to itself.
FibrePlan plan_competing_streams(const FibreProblem& problem, std::span<const StageGraph> graphs,
                                 Microseconds alone, std::size_t solver_nodes) {
  const auto packed = pack(problem, graphs);
  const auto [better, is_finished, bound] =
      allocate(problem, graphs,
               packed ? std::optional{mean_latency(problem, *packed)} : std::nullopt, solver_nodes);
  const auto& routes = better ? better : packed;
  if (!routes) {
    throw InputError{
        fmt::format("the transponders and servers {}lack room for all requests together; "
                    "raise their `slots` or `rate`, or add a [[server]]",
                    is_finished ? "" : "seem to ")};
  }
  return {.routes = *routes,
          .lower_bound = is_finished ? std::nullopt : std::optional{std::max(alone, bound)}};
}

}  // namespace

std::vector<SiteUse> SiteUse::of(const FibreProblem& problem,
                                 const std::vector<StreamRoute>& routes) {
  std::vector<SiteUse> uses(problem.sites.size());
  for (std::size_t index = 0; index < routes.size(); ++index) {
    for (std::size_t stage = 0; const StreamRoute::Stop& stop : routes[index].stops) {
      uses[stop.site].add(problem.streams[index], stage++);
    }
  }
  return uses;
}

void SiteUse::add(const RequestStream& stream, std::size_t stage) {
  operations.insert(stream.chain[stage]);
  bits_a_second += stream.bits_a_second(stage);
}

bool SiteUse::fits(const ComputeSite& site) const {
  return operations.size() <= site.slots.value_or(operations.size()) &&
         share_of_usable_rate(site, bits_a_second) <= 1;
}

bool SiteUse::has_room(const ComputeSite& site, const RequestStream& stream,
                       std::size_t stage) const {
  return (!site.slots || operations.size() < *site.slots ||
          operations.contains(stream.chain[stage])) &&
         share_of_usable_rate(site, bits_a_second + stream.bits_a_second(stage)) <= 1;
}

Microseconds mean_latency(const FibreProblem& problem, const std::vector<StreamRoute>& routes) {
  Microseconds sum{};
  double requests = 0;
  for (std::size_t index = 0; index < routes.size(); ++index) {
    const auto own = static_cast<double>(problem.streams[index].requests);
    sum += own * routes[index].latency;
    requests += own;
  }
  return sum / requests;
}

FibrePlan plan_fibre(const Topology& topology, const FibreProblem& problem,
                     std::size_t solver_nodes) {
  std::vector<StageGraph> graphs;
  std::vector<StreamRoute> routes;
  std::size_t arcs = 0;
  for (const RequestStream& stream : problem.streams) {
    arcs += graphs.emplace_back(topology, problem, stream).arcs().size();
    if (arcs > max_arcs) {
      throw InputError{
          fmt::format("too large to plan: the streams have over {} choices of a link "
                      "or a site in all; give fewer, or shorter chains",
                      max_arcs)};
    }
    auto route = graphs.back().shortest_route([](std::size_t, std::size_t) { return true; });
    if (!route) throw NoRoute{routes.size(), why_no_route(problem, stream)};
    routes.push_back(std::move(*route));
  }
  // If each stream can have its own best route, they do not compete.
  if (std::ranges::equal(SiteUse::of(problem, routes), problem.sites, &SiteUse::fits))
    return {routes};
  return plan_competing_streams(problem, graphs, mean_latency(problem, routes), solver_nodes);
}

}  // namespace triode::photonics

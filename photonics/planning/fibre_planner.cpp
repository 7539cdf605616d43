#include "triode/photonics/planning/fibre_planner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/photonics/planning/allocation.hpp"

namespace triode::photonics {
namespace {

constexpr std::size_t most_arcs = 5'000'000;

InputError no_route(const Topology& topology, const FibreProblem& problem, const Stream& stream) {
  const std::string whose = fmt::format("the requests from '{}' to '{}'",
                                        topology.name(stream.from), topology.name(stream.to));
  for (const std::size_t index : stream.chain) {
    const Operation& operation = problem.operations[index];
    const auto offers_it = [&](const Site& site) {
      return site.offers.contains(operation.primitive());
    };
    if (std::ranges::none_of(problem.sites, offers_it)) {
      return InputError{fmt::format("{} need '{}', and no transponder or server offers its kind",
                                    whose, operation.name)};
    }
  }
  return InputError{whose +
                    " have no way through transponders or servers that offer their "
                    "operations and have the `rate` for them"};
}

}  // namespace

std::vector<SiteUse> SiteUse::of(const FibreProblem& problem,
                                 const std::vector<StreamRoute>& routes) {
  std::vector<SiteUse> uses(problem.sites.size());
  for (std::size_t index = 0; index < routes.size(); ++index) {
    const Stream& stream = problem.streams[index];
    for (std::size_t stage = 0; stage < stream.chain.size(); ++stage) {
      SiteUse& use = uses[routes[index].stops[stage].site];
      use.operations.insert(stream.chain[stage]);
      use.bits_a_second += stream.wire_bits(stage) * stream.requests_a_second();
    }
  }
  return uses;
}

bool SiteUse::fits(const Site& site) const {
  return operations.size() <= site.slots.value_or(operations.size()) &&
         share_of_room(site, bits_a_second) <= 1;
}

FibrePlan plan_fibre(const Topology& topology, const FibreProblem& problem,
                     std::size_t solver_nodes) {
  std::vector<StageGraph> graphs;
  FibrePlan plan;
  std::size_t arcs = 0;
  for (const Stream& stream : problem.streams) {
    arcs += graphs.emplace_back(topology, problem, stream).arcs().size();
    if (arcs > most_arcs) {
      throw InputError{
          fmt::format("too large to plan: the streams have over {} choices of a link "
                      "or a site in all; give fewer, or shorter chains",
                      most_arcs)};
    }
    auto route = graphs.back().shortest_route();
    if (!route) throw no_route(topology, problem, stream);
    plan.routes.push_back(std::move(*route));
  }
  // If each stream can have its own best route, they do not compete.
  if (std::ranges::equal(SiteUse::of(problem, plan.routes), problem.sites, &SiteUse::fits))
    return plan;
  return allocate(problem, graphs, solver_nodes);
}

}  // namespace triode::photonics

#include <functional>

#include "tests/support/check.hpp"
#include "tests/support/fabrics.hpp"
#include "triode/planning/multicast/cheapest_tree.hpp"
#include "triode/planning/multicast/reconfiguration.hpp"
#include "triode/planning/multicast/sessions.hpp"

namespace triode::test {
namespace {

using namespace planning;

constexpr std::size_t copiers = 4;
constexpr std::size_t receivers = 4;

// The source, the copiers, and the receivers, with every arc that there could be.
CopyGraph random_copy_graph(KeyedRng& rng) {
  CopyGraph graph{.budgets = std::vector<std::size_t>(1 + copiers + receivers)};
  for (std::size_t to = 1; to < graph.budgets.size(); ++to) {
    if (to > copiers) graph.receivers.push_back(to);
    if (to <= copiers) graph.budgets[to] = 1 + rng.below(4);
    for (std::size_t from = 0; from <= copiers; ++from) {
      if (from != to) graph.arcs.push_back({from, to, rng.between(1, 10) * (from == 0 ? 3 : 1)});
    }
  }
  return graph;
}

// Its cost, if each receiver gets one copy and the budgets hold.
std::optional<double> cost_if_valid(const CopyGraph& graph, const std::vector<std::size_t>& arcs) {
  std::vector<std::optional<std::size_t>> parents(graph.budgets.size());
  std::vector<std::size_t> children(graph.budgets.size());
  double cost = 0;
  for (const std::size_t arc : arcs) {
    const auto& [from, to, price] = graph.arcs[arc];
    if (std::exchange(parents[to], from) || (from != 0 && ++children[from] > graph.budgets[from]))
      return std::nullopt;
    cost += price;
  }
  for (std::size_t vertex : graph.receivers) {
    for (std::size_t steps = 0; steps <= copiers; ++steps)
      vertex = parents[vertex].value_or(vertex);
    if (vertex != 0) return std::nullopt;
  }
  return cost;
}

double optimum_of(const CopyGraph& graph) {
  double best = 1e9;
  std::vector<std::size_t> chosen;
  const std::function<void(std::size_t, double)> choose_arc_into = [&](std::size_t vertex,
                                                                       double cost) {
    if (cost >= best) return;
    if (vertex == graph.budgets.size()) {
      best = cost_if_valid(graph, chosen).value_or(best);
      return;
    }
    if (vertex <= copiers) choose_arc_into(vertex + 1, cost);
    for (std::size_t arc = 0; arc < graph.arcs.size(); ++arc) {
      if (graph.arcs[arc].to != vertex) continue;
      chosen.push_back(arc);
      choose_arc_into(vertex + 1, cost + graph.arcs[arc].cost);
      chosen.pop_back();
    }
  };
  choose_arc_into(1, 0);
  return best;
}

TEST_CASE(
    "INMNT gives each receiver one copy within the budgets, near the optimum, with or without the "
    "LP") {
  double sum_of_ratios = 0;
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    CAPTURE(seed);
    KeyedRng rng{seed};
    const CopyGraph graph = random_copy_graph(rng);
    const double optimum = optimum_of(graph);
    for (const TreeEffort effort : {TreeEffort{1000, 0}, TreeEffort{0, 50'000}}) {
      const auto [tree, bound] = present(cheapest_tree(graph, effort, rng));
      CHECK(present(cost_if_valid(graph, tree.arcs)) == doctest::Approx{tree.cost});
      CHECK(bound.has_value() == (effort.flow_columns > 0));
      CHECK(bound.value_or(0) <= optimum + 1e-6);
      CHECK(optimum <= tree.cost + 1e-6);
      CHECK(tree.cost <= 1.2 * optimum);
      sum_of_ratios += tree.cost / optimum;
    }
  }
  CHECK(sum_of_ratios / 24 <= 1.02);
}

TEST_CASE("on a network, INMNT <= merged routes <= unicast, and all keep to the copy budgets") {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    CAPTURE(seed);
    KeyedRng rng{seed};
    Topology topology = random_graph(rng, 12, 9);
    for (const NodeId node : topology.switches()) topology.node(node).copies = rng.below(5);
    const Network network{topology};
    const Job job = job_on(topology.hosts(), {}, 1);
    CostModel model{{network, {job}}};
    ResultRouter router{model, job, NodeId{0}, LinkOccupancy{model.resources()}};
    std::size_t dearer = std::numeric_limits<std::size_t>::max();
    for (const Tree& tree :
         {Tree::flat(NodeId{0}, 9), router.merged_routes(), router.next_cheapest({})}) {
      CHECK(tree.is_valid(max_relays));
      CHECK(!overloaded_copier(model, {tree}));
      const std::size_t hops = router.candidate(tree, 1us).hops;
      CHECK(hops <= std::exchange(dearer, hops));
    }
  }
}

constexpr std::size_t resources = 8;

Claims random_claims(KeyedRng& rng, double share) {
  Claims claims;
  for (std::size_t resource = rng.below(3); resource < resources; resource += 1 + rng.below(5)) {
    claims.push_back({resource, share, 1});
  }
  return claims;
}

std::vector<MulticastSession> random_sessions(KeyedRng& rng) {
  std::vector<MulticastSession> sessions(30);
  for (MulticastSession& session : sessions) {
    session.demand = rng.between(0.05, 0.4);
    for (int i = 0; i < 3; ++i)
      session.candidates.push_back({.claims = random_claims(rng, session.demand)});
  }
  return sessions;
}

bool all_fit(const std::vector<Claims>& all) {
  std::array<double, resources> used{};
  for (const Claims& claims : all) {
    for (const Claim& claim : claims) used.at(claim.resource) += claim.share;
  }
  return std::ranges::max(used) <= 1 + 1e-6;
}

TEST_CASE("first fit <= KMMT <= its bound, and no capacity is exceeded") {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    CAPTURE(seed);
    KeyedRng rng{seed};
    const std::vector<MulticastSession> sessions = random_sessions(rng);
    const auto [admissions, bound] = admit_offline(sessions, LinkOccupancy{resources}, rng);
    std::vector<Claims> taken;
    for (std::size_t s = 0; s < sessions.size(); ++s) {
      if (const auto& choice = admissions[s])
        taken.push_back(sessions[s].candidates[*choice].claims);
    }
    CHECK((all_fit(taken) && taken.size() < sessions.size()));
    CHECK(admitted_demand(sessions, first_fit(sessions, LinkOccupancy{resources})) <=
          admitted_demand(sessions, admissions));
    CHECK(admitted_demand(sessions, admissions) <= bound + 1e-6);
  }
}

TEST_CASE(
    "OMSM keeps to the capacities as sessions come and go, and `strict` refuses what is dear") {
  KeyedRng rng{1};
  const std::vector<MulticastSession> sessions = random_sessions(rng);
  OnlineAdmission online{LinkOccupancy{resources}, max_copies_in(sessions),
                         OnlineAdmission::Strictness::lenient};
  std::vector<Claims> running;
  for (int event = 0; event < 500; ++event) {
    const MulticastSession& session = sessions[rng.below(sessions.size())];
    const bool has_room = std::ranges::any_of(session.candidates, [&](const auto& candidate) {
      std::vector<Claims> more = running;
      more.push_back(candidate.claims);
      return all_fit(more);
    });
    const auto choice = online.admit(session);
    CHECK(choice.has_value() == has_room);
    if (choice) running.push_back(session.candidates[*choice].claims);
    CHECK(all_fit(running));
    if (rng.below(3) > 0 || running.empty()) continue;
    rng.shuffle(running);
    online.occupancy().release(running.back());
    running.pop_back();
  }

  // With H = 1 the price is 4^u - 1, which passes H at u = 1/2.
  OnlineAdmission strict{LinkOccupancy{1}, 1, OnlineAdmission::Strictness::strict};
  const MulticastSession fifth{.candidates = {{.claims = {{0, 0.2, 1}}}}};
  for (const bool is_admitted : {true, true, true, false})
    CHECK(strict.admit(fifth).has_value() == is_admitted);
}

TEST_CASE("two sessions that swap two full links force a pause of the smaller") {
  const std::vector<JobMove> changes{{{{0, 1}}, {{1, 1}}, 2}, {{{1, 1}}, {{0, 1}}, 1}};
  const std::vector<Step> steps = steps_for(changes, LinkOccupancy{2});
  REQUIRE(steps.size() == 2);
  using JobManager = std::vector<std::size_t>;
  CHECK((steps[0].paused == JobManager{1} && steps[0].moved == JobManager{0}));
  CHECK((steps[1].paused.empty() && steps[1].moved == JobManager{1}));
}

bool every_mix_fits(std::vector<Claims> now, const std::vector<JobMove>& changes,
                    const std::vector<std::size_t>& movers) {
  const std::vector<Claims> before = now;
  for (std::size_t mix = 0; mix < (1U << movers.size()); ++mix) {
    for (std::size_t i = 0; i < movers.size(); ++i) {
      now[movers[i]] = ((mix >> i) & 1U) != 0 ? changes[movers[i]].after : before[movers[i]];
    }
    if (!all_fit(now)) return false;
  }
  return true;
}

TEST_CASE("no mix of old and new within a step overloads anything, as changing all at once may") {
  std::size_t overloads_at_once = 0;
  for (std::uint64_t seed = 1; seed <= 100; ++seed) {
    CAPTURE(seed);
    KeyedRng rng{seed};
    std::vector<JobMove> changes;
    std::vector<Claims> now;
    std::vector<Claims> target;
    std::vector<std::size_t> everyone;
    for (int tries = 0; tries < 40 && changes.size() < 8; ++tries) {
      const double share = rng.between(0.2, 0.7);
      now.push_back(random_claims(rng, share));
      target.push_back(random_claims(rng, share));
      if (all_fit(now) && all_fit(target)) {
        everyone.push_back(changes.size());
        changes.push_back({now.back(), target.back(), share});
      }
      now.resize(changes.size());
      target.resize(changes.size());
    }
    overloads_at_once += every_mix_fits(now, changes, everyone) ? 0U : 1U;

    std::multiset<std::size_t> pauses;
    std::multiset<std::size_t> moves;
    for (const auto& [paused, moved] : steps_for(changes, LinkOccupancy{resources})) {
      for (const std::size_t c : paused) now[c].clear();
      CHECK(every_mix_fits(now, changes, moved));
      for (const std::size_t c : moved) now[c] = changes[c].after;
      pauses.insert(paused.begin(), paused.end());
      moves.insert(moved.begin(), moved.end());
    }
    for (const std::size_t c : everyone) CHECK((moves.count(c) == 1 && pauses.count(c) <= 1));
  }
  CHECK(overloads_at_once > 50);
}

}  // namespace
}  // namespace triode::test

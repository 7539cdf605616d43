#include "triode/planning/multicast/admission.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "triode/planning/model/indices.hpp"
#include "triode/planning/solver/linear_program.hpp"

namespace triode::planning {
namespace {

constexpr std::size_t draws = 32;
constexpr std::size_t swaps_per_session = 500;
constexpr std::size_t max_swaps = 50'000;

using Probabilities = std::vector<std::vector<double>>;  // of each session's candidates

double load_of(std::span<const MulticastSession> sessions, const Admissions& admissions) {
  double load = 0;
  for (std::size_t s = 0; s < sessions.size(); ++s) {
    if (const auto& choice = admissions[s]) {
      load += sessions[s].demand * static_cast<double>(sessions[s].candidates[*choice].hops);
    }
  }
  return load;
}

// Solves the LP relaxation twice: for the most admitted demand, and then for the least load at that
// demand. Fills in `probabilities`, and returns the upper bound on the demand.
double relax(std::span<const MulticastSession> sessions, const LinkOccupancy& occupancy,
             Probabilities& probabilities) {
  double largest = 0;
  for (const MulticastSession& session : sessions) largest = std::max(largest, session.demand);
  LinearProgram program;
  std::map<std::size_t, LinearProgram::RunSettings> shares;
  LinearProgram::RunSettings less_admitted;
  std::vector<double> loads;
  for (const MulticastSession& session : sessions) {
    LinearProgram::RunSettings one_tree;
    for (const MulticastSession::Candidate& candidate : session.candidates) {
      const std::size_t column = program.add({.max = 1, .cost = -session.demand / largest});
      one_tree.push_back({column, 1});
      less_admitted.push_back({column, -session.demand / largest});
      loads.push_back(static_cast<double>(candidate.hops) * session.demand / largest);
      for (const Claim& claim : candidate.claims)
        shares[claim.resource].push_back({column, claim.share});
    }
    program.at_most(std::move(one_tree), 1);
  }
  for (auto& [resource, terms] : shares) {
    program.at_most(std::move(terms), std::max(1 - occupancy.of(resource), 0.0));
  }
  const Solution fullest = solve(program);

  program.at_most(std::move(less_admitted), fullest.bound * (1 - 1e-7));
  for (std::size_t column = 0; column < loads.size(); ++column)
    program.columns[column].cost = loads[column];
  Solution lightest = solve(program);
  if (lightest.values.empty()) lightest = fullest;
  lightest.values.resize(loads.size());
  auto value = lightest.values.begin();
  for (const MulticastSession& session : sessions) {
    std::vector<double>& own = probabilities.emplace_back(session.candidates.size());
    for (double& probability : own) probability = std::max(*value++, 0.0);
  }
  return -fullest.bound * largest;
}

// A feasible set of admitted sessions, with the resources that they occupy.
class AdmittedSet {
 public:
  AdmittedSet(std::span<const MulticastSession> sessions, LinkOccupancy occupancy)
      : sessions_{sessions}, occupancy_{std::move(occupancy)}, admissions_(sessions.size()) {}

  [[nodiscard]] const Admissions& admissions() const { return admissions_; }
  [[nodiscard]] double demand() const { return admitted_demand(sessions_, admissions_); }
  [[nodiscard]] auto score() const { return std::pair{demand(), -load_of(sessions_, admissions_)}; }

  void offer(std::size_t s, std::size_t candidate) {
    const Claims& claims = sessions_[s].candidates[candidate].claims;
    if (admissions_[s] || !occupancy_.has_room_for(claims)) return;
    occupancy_.take(claims);
    admissions_[s] = candidate;
  }

  void offer_cheapest_trees() {
    for (std::size_t s = 0; s < sessions_.size(); ++s) offer(s, 0);
  }

  void offer_any_tree(std::span<const std::size_t> order) {
    for (const std::size_t s : order) {
      for (std::size_t tree = 0; tree < sessions_[s].candidates.size(); ++tree) offer(s, tree);
    }
  }

  // Admits the candidate, after evicting the sessions that block it, in the given order.
  void force(std::size_t s, std::size_t candidate, std::span<const std::size_t> order) {
    evict(s);
    for (const Claim& wanted : sessions_[s].candidates[candidate].claims) {
      for (const std::size_t other : order) {
        if (occupancy_.has_room_for(wanted)) break;
        if (holds(other, wanted.resource)) evict(other);
      }
    }
    offer(s, candidate);
  }

 private:
  [[nodiscard]] bool holds(std::size_t s, std::size_t resource) const {
    const auto& choice = admissions_[s];
    return choice && std::ranges::count(sessions_[s].candidates[*choice].claims, resource,
                                        &Claim::resource) > 0;
  }

  void evict(std::size_t s) {
    if (const auto choice = std::exchange(admissions_[s], std::nullopt))
      occupancy_.release(sessions_[s].candidates[*choice].claims);
  }

  std::span<const MulticastSession> sessions_;
  LinkOccupancy occupancy_;
  Admissions admissions_;
};

AdmittedSet rounded(std::span<const MulticastSession> sessions, const Probabilities& probabilities,
                    AdmittedSet admitted, KeyedRng& rng) {
  std::vector<std::size_t> order = shuffled_indices(sessions.size(), rng);
  for (const std::size_t s : order) {
    if (rng.share() >= std::accumulate(probabilities[s].begin(), probabilities[s].end(), 0.0))
      continue;
    if (const auto drawn = rng.weighted(probabilities[s])) admitted.offer(s, *drawn);
  }
  std::ranges::sort(order, {}, [&](std::size_t s) { return std::pair{-sessions[s].demand, s}; });
  admitted.offer_any_tree(order);
  return admitted;
}

// Simulated annealing, because rounding wastes capacity when sessions are large. Each step forces
// in a random tree and adds whatever still fits. The loss that a step may cause shrinks over time.
AdmittedSet annealed(std::span<const MulticastSession> sessions, AdmittedSet best, KeyedRng& rng) {
  const double offered = admitted_demand(sessions, Admissions(sessions.size(), 0));
  const double first_tolerance = 0.5 * offered / static_cast<double>(sessions.size());
  const std::size_t swaps = std::min(swaps_per_session * sessions.size(), max_swaps);
  AdmittedSet current = best;
  for (std::size_t left = swaps; left > 0 && best.demand() < offered; --left) {
    const std::vector<std::size_t> order = shuffled_indices(sessions.size(), rng);
    AdmittedSet next = current;
    next.force(order.back(), rng.below(sessions[order.back()].candidates.size()), order);
    next.offer_any_tree(order);
    const double tolerance =
        first_tolerance * static_cast<double>(left) / static_cast<double>(swaps);
    if (next.demand() + (tolerance * rng.share()) < current.demand()) continue;
    current = std::move(next);
    if (current.score() > best.score()) best = current;
  }
  return best;
}

}  // namespace

double admitted_demand(std::span<const MulticastSession> sessions, const Admissions& admissions) {
  double demand = 0;
  for (std::size_t s = 0; s < sessions.size(); ++s)
    demand += admissions[s] ? sessions[s].demand : 0;
  return demand;
}

Admissions first_fit(std::span<const MulticastSession> sessions, LinkOccupancy occupancy) {
  AdmittedSet admitted{sessions, std::move(occupancy)};
  admitted.offer_cheapest_trees();
  return admitted.admissions();
}

OfflineAdmission admit_offline(std::span<const MulticastSession> sessions,
                               const LinkOccupancy& occupancy, KeyedRng rng) {
  Probabilities probabilities;
  const double bound = relax(sessions, occupancy, probabilities);
  const AdmittedSet empty{sessions, occupancy};
  AdmittedSet best = empty;
  best.offer_cheapest_trees();
  for (std::size_t draw = 0; draw < draws; ++draw) {
    AdmittedSet drawn = rounded(sessions, probabilities, empty, rng);
    if (drawn.score() > best.score()) best = std::move(drawn);
  }
  return {.admissions = annealed(sessions, std::move(best), rng).admissions(), .bound = bound};
}

std::optional<std::size_t> OnlineAdmission::admit(const MulticastSession& session) {
  const double base = (2 * max_copies_) + 2;
  double min_price = strictness_ == Strictness::strict ? max_copies_ * (1 + rounding) : unbounded;
  std::optional<std::size_t> cheapest;
  for (std::size_t index = 0; index < session.candidates.size(); ++index) {
    const Claims& claims = session.candidates[index].claims;
    double price = 0;
    for (const Claim& claim : claims) {
      price += claim.copies * (std::pow(base, occupancy_.of(claim.resource)) - 1);
    }
    if (price >= min_price || !occupancy_.has_room_for(claims)) continue;
    min_price = price - rounding;
    cheapest = index;
  }
  if (cheapest) occupancy_.take(session.candidates[*cheapest].claims);
  return cheapest;
}

double max_copies_in(std::span<const MulticastSession> sessions) {
  double max = 0;
  for (const MulticastSession& session : sessions) {
    for (const MulticastSession::Candidate& candidate : session.candidates) {
      double copies = 0;
      for (const Claim& claim : candidate.claims) copies += claim.copies;
      max = std::max(max, copies);
    }
  }
  return max;
}

}  // namespace triode::planning

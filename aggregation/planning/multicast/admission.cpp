#include "triode/aggregation/planning/multicast/admission.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "triode/aggregation/planning/solver/linear_program.hpp"

namespace triode::planning {
namespace {

constexpr std::size_t draws = 32;

using Chances = std::vector<std::vector<double>>;  // of each session's candidates

double load_of(std::span<const Session> sessions, const Admissions& admissions) {
  double load = 0;
  for (std::size_t s = 0; s < sessions.size(); ++s) {
    if (const auto& choice = admissions[s]) {
      load += sessions[s].demand * static_cast<double>(sessions[s].candidates[*choice].hops);
    }
  }
  return load;
}

// Returns the bound. The chances admit that much, and then make the load as low as it can be.
double relax(std::span<const Session> sessions, const Occupancy& occupancy, Chances& chances) {
  double largest = 0;
  for (const Session& session : sessions) largest = std::max(largest, session.demand);
  LinearProgram program;
  std::map<std::size_t, LinearProgram::Terms> shares;
  LinearProgram::Terms less_admitted;
  std::vector<double> loads;
  for (const Session& session : sessions) {
    LinearProgram::Terms one_tree;
    for (const Session::Candidate& candidate : session.candidates) {
      const std::size_t column = program.add({.most = 1, .cost = -session.demand / largest});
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
  const Solution most = solve(program);

  program.at_most(std::move(less_admitted), most.bound * (1 - 1e-7));
  for (std::size_t column = 0; column < loads.size(); ++column)
    program.columns[column].cost = loads[column];
  Solution lightest = solve(program);
  if (lightest.values.empty()) lightest = most;
  lightest.values.resize(loads.size());
  auto value = lightest.values.begin();
  for (const Session& session : sessions) {
    std::vector<double>& own = chances.emplace_back(session.candidates.size());
    for (double& chance : own) chance = std::max(*value++, 0.0);
  }
  return -most.bound * largest;
}

Admissions rounded(std::span<const Session> sessions, const Chances& chances, Occupancy occupancy,
                   Dice& dice) {
  Admissions admissions(sessions.size());
  const auto offer = [&](std::size_t s, std::size_t candidate) {
    const Claims& claims = sessions[s].candidates[candidate].claims;
    if (admissions[s] || !occupancy.has_room_for(claims)) return;
    occupancy.take(claims);
    admissions[s] = candidate;
  };
  std::vector<std::size_t> order(sessions.size());
  std::iota(order.begin(), order.end(), 0);
  dice.shuffle(order);
  for (const std::size_t s : order) {
    if (dice.share() >= std::accumulate(chances[s].begin(), chances[s].end(), 0.0)) continue;
    if (const auto drawn = dice.weighted(chances[s])) offer(s, *drawn);
  }
  std::ranges::sort(order, {}, [&](std::size_t s) { return std::pair{-sessions[s].demand, s}; });
  for (const std::size_t s : order) {
    for (std::size_t candidate = 0; candidate < chances[s].size(); ++candidate) offer(s, candidate);
  }
  return admissions;
}

}  // namespace

double admitted_demand(std::span<const Session> sessions, const Admissions& admissions) {
  double demand = 0;
  for (std::size_t s = 0; s < sessions.size(); ++s)
    demand += admissions[s] ? sessions[s].demand : 0;
  return demand;
}

Admissions first_fit(std::span<const Session> sessions, Occupancy occupancy) {
  Admissions admissions(sessions.size());
  for (std::size_t s = 0; s < sessions.size(); ++s) {
    const Claims& claims = sessions[s].candidates.front().claims;
    if (!occupancy.has_room_for(claims)) continue;
    occupancy.take(claims);
    admissions[s] = 0;
  }
  return admissions;
}

KnownSessions admit_known(std::span<const Session> sessions, const Occupancy& occupancy,
                          Dice dice) {
  Chances chances;
  KnownSessions best{.admissions = first_fit(sessions, occupancy),
                     .bound = relax(sessions, occupancy, chances)};
  const auto merit = [&](const Admissions& admissions) {
    return std::pair{admitted_demand(sessions, admissions), -load_of(sessions, admissions)};
  };
  for (std::size_t draw = 0; draw < draws; ++draw) {
    Admissions drawn = rounded(sessions, chances, occupancy, dice);
    if (merit(drawn) > merit(best.admissions)) best.admissions = std::move(drawn);
  }
  return best;
}

std::optional<std::size_t> OnlineAdmission::admit(const Session& session) {
  const double base = (2 * most_copies_) + 2;
  double least_price = manner_ == Manner::strict ? most_copies_ * (1 + rounding) : unbounded;
  std::optional<std::size_t> cheapest;
  for (std::size_t index = 0; index < session.candidates.size(); ++index) {
    const Claims& claims = session.candidates[index].claims;
    double price = 0;
    for (const Claim& claim : claims) {
      price += claim.copies * (std::pow(base, occupancy_.of(claim.resource)) - 1);
    }
    if (price >= least_price || !occupancy_.has_room_for(claims)) continue;
    least_price = price - rounding;
    cheapest = index;
  }
  if (cheapest) occupancy_.take(session.candidates[*cheapest].claims);
  return cheapest;
}

double most_copies_in(std::span<const Session> sessions) {
  double most = 0;
  for (const Session& session : sessions) {
    for (const Session::Candidate& candidate : session.candidates) {
      double copies = 0;
      for (const Claim& claim : candidate.claims) copies += claim.copies;
      most = std::max(most, copies);
    }
  }
  return most;
}

}  // namespace triode::planning

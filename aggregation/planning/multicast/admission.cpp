#include "triode/aggregation/planning/multicast/admission.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "triode/emu_core/solver/linear_program.hpp"

namespace triode::planning {
namespace {

constexpr std::size_t draws = 32;
constexpr std::size_t trades_per_session = 500;
constexpr std::size_t most_trades = 50'000;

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

// Admissions that fit, and what they take.
class Booking {
 public:
  Booking(std::span<const Session> sessions, Occupancy occupancy)
      : sessions_{sessions}, occupancy_{std::move(occupancy)}, admissions_(sessions.size()) {}

  [[nodiscard]] const Admissions& admissions() const { return admissions_; }
  [[nodiscard]] double demand() const { return admitted_demand(sessions_, admissions_); }
  [[nodiscard]] auto merit() const { return std::pair{demand(), -load_of(sessions_, admissions_)}; }

  void offer(std::size_t s, std::size_t candidate) {
    const Claims& claims = sessions_[s].candidates[candidate].claims;
    if (admissions_[s] || !occupancy_.has_room_for(claims)) return;
    occupancy_.take(claims);
    admissions_[s] = candidate;
  }

  void offer_any_tree(std::span<const std::size_t> order) {
    for (const std::size_t s : order) {
      for (std::size_t tree = 0; tree < sessions_[s].candidates.size(); ++tree) offer(s, tree);
    }
  }

  // Evicts, in the given order, the sessions that stand in the candidate's way.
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

  std::span<const Session> sessions_;
  Occupancy occupancy_;
  Admissions admissions_;
};

std::vector<std::size_t> shuffled_indices(std::size_t count, Dice& dice) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  dice.shuffle(order);
  return order;
}

Booking rounded(std::span<const Session> sessions, const Chances& chances, Booking booking,
                Dice& dice) {
  std::vector<std::size_t> order = shuffled_indices(sessions.size(), dice);
  for (const std::size_t s : order) {
    if (dice.share() >= std::accumulate(chances[s].begin(), chances[s].end(), 0.0)) continue;
    if (const auto drawn = dice.weighted(chances[s])) booking.offer(s, *drawn);
  }
  std::ranges::sort(order, {}, [&](std::size_t s) { return std::pair{-sessions[s].demand, s}; });
  booking.offer_any_tree(order);
  return booking;
}

// Rounding leaves gaps where sessions are large. This anneals: it forces a random tree in, fills up
// with whatever fits, and accepts less of a loss as it goes on.
Booking traded(std::span<const Session> sessions, Booking best, Dice& dice) {
  const double offered = admitted_demand(sessions, Admissions(sessions.size(), 0));
  const double first_tolerance = 0.5 * offered / static_cast<double>(sessions.size());
  const std::size_t trades = std::min(trades_per_session * sessions.size(), most_trades);
  Booking current = best;
  for (std::size_t left = trades; left > 0 && best.demand() < offered; --left) {
    const std::vector<std::size_t> order = shuffled_indices(sessions.size(), dice);
    Booking next = current;
    next.force(order.back(), dice.below(sessions[order.back()].candidates.size()), order);
    next.offer_any_tree(order);
    const double tolerance =
        first_tolerance * static_cast<double>(left) / static_cast<double>(trades);
    if (next.demand() + (tolerance * dice.share()) < current.demand()) continue;
    current = std::move(next);
    if (current.merit() > best.merit()) best = current;
  }
  return best;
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
  const double bound = relax(sessions, occupancy, chances);
  const Booking empty{sessions, occupancy};
  Booking best = empty;
  for (std::size_t s = 0; s < sessions.size(); ++s) best.offer(s, 0);  // first fit
  for (std::size_t draw = 0; draw < draws; ++draw) {
    Booking drawn = rounded(sessions, chances, empty, dice);
    if (drawn.merit() > best.merit()) best = std::move(drawn);
  }
  return {.admissions = traded(sessions, std::move(best), dice).admissions(), .bound = bound};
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

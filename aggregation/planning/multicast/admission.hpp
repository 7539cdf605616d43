// Which sessions get a tree, when they share links and copy budgets. The aim is to admit as much
// demand as fits; a session gets one of its candidates whole, or is refused.
#pragma once

#include <optional>
#include <span>

#include "triode/aggregation/planning/multicast/claims.hpp"
#include "triode/emu_core/dice.hpp"

namespace triode::planning {

// One job's stream of results.
struct Session {
  struct Candidate {
    Tree tree;
    Claims claims;
    std::size_t hops = 0;  // by all copies of a result
  };

  double demand = 0;                  // in bytes a second
  std::vector<Candidate> candidates;  // cheapest first
};

// Each session's candidate, if it is admitted.
using Admissions = std::vector<std::optional<std::size_t>>;

double admitted_demand(std::span<const Session> sessions, const Admissions& admissions);

// The baseline: in turn, each session takes its cheapest tree, if that fits.
Admissions first_fit(std::span<const Session> sessions, Occupancy occupancy);

struct KnownSessions {
  Admissions admissions;
  double bound = 0;  // on the demand that these candidates can admit
};

// KMMT: rounds a relaxation at random, and then trades admitted sessions for others. Of choices
// that admit as much, it prefers the lighter.
KnownSessions admit_known(std::span<const Session> sessions, const Occupancy& occupancy, Dice dice);

// OMSM: sessions arrive one by one, and one that runs is never moved or slowed. A resource's price
// grows exponentially with its use, which steers each away from what later ones will need.
class OnlineAdmission {
 public:
  // `strict` refuses a tree that fits but is dear. That bounds the worst case, and admits less.
  enum class Manner : std::uint8_t { lenient, strict };

  // No tree may have more copies, over all its claims, than `most_copies`.
  OnlineAdmission(Occupancy occupancy, double most_copies, Manner manner)
      : occupancy_{std::move(occupancy)}, most_copies_{most_copies}, manner_{manner} {}

  std::optional<std::size_t> admit(const Session& session);
  [[nodiscard]] Occupancy& occupancy() { return occupancy_; }

 private:
  Occupancy occupancy_;
  double most_copies_;
  Manner manner_;
};

double most_copies_in(std::span<const Session> sessions);

}  // namespace triode::planning

// Admission control for multicast sessions that share links and copy budgets. The aim is to admit
// as much demand as fits; a session gets one whole candidate tree, or is refused.
#pragma once

#include <optional>
#include <span>

#include "triode/emu_core/keyed_rng.hpp"
#include "triode/planning/multicast/claims.hpp"

namespace triode::planning {

// One job's stream of results.
struct MulticastSession {
  struct Candidate {
    Tree tree;
    Claims claims;
    std::size_t hops = 0;  // summed over all copies of a result
  };

  double demand = 0;                  // in bytes a second
  std::vector<Candidate> candidates;  // cheapest first
};

// Each session's candidate, if it is admitted.
using Admissions = std::vector<std::optional<std::size_t>>;

double admitted_demand(std::span<const MulticastSession> sessions, const Admissions& admissions);

// The baseline: in turn, each session takes its cheapest tree, if that fits.
Admissions first_fit(std::span<const MulticastSession> sessions, LinkOccupancy occupancy);

struct OfflineAdmission {
  Admissions admissions;
  double bound = 0;  // an upper bound on the admitted demand
};

// KMMT, for sessions that are all known in advance: randomised rounding of an LP relaxation, and
// then swaps of admitted sessions for others. Ties in demand go to the lower load.
OfflineAdmission admit_offline(std::span<const MulticastSession> sessions,
                               const LinkOccupancy& occupancy, KeyedRng rng);

// OMSM: sessions arrive one by one, and one that runs is never moved or slowed. A resource's price
// grows exponentially with its use, which steers each away from what later ones will need.
class OnlineAdmission {
 public:
  // `strict` also refuses a tree that fits but is expensive. That bounds the worst case, but admits
  // less.
  enum class Strictness : std::uint8_t { lenient, strict };

  // No tree may have more copies, over all its claims, than `max_copies`.
  OnlineAdmission(LinkOccupancy occupancy, double max_copies, Strictness strictness)
      : occupancy_{std::move(occupancy)}, max_copies_{max_copies}, strictness_{strictness} {}

  std::optional<std::size_t> admit(const MulticastSession& session);
  [[nodiscard]] LinkOccupancy& occupancy() { return occupancy_; }

 private:
  LinkOccupancy occupancy_;
  double max_copies_;
  Strictness strictness_;
};

double max_copies_in(std::span<const MulticastSession> sessions);

}  // namespace triode::planning

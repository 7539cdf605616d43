#include "triode/planning/multicast/result_trees.hpp"

#include "triode/planning/multicast/sessions.hpp"

namespace triode::planning {
namespace {

constexpr std::size_t candidates_each = 4;

class TreeChooser {
 public:
  TreeChooser(CostModel& model, const Trees& up, const Forecast& forecast)
      : model_{model}, up_{up}, forecast_{forecast}, occupancy_{model.resources()}, chosen_{up} {
    const std::vector<ResourceUsage> usages = model.footprints(up, up);
    for (std::size_t j = 0; j < usages.size(); ++j) {
      for (const ResourceUsage::Use& use : usages[j].uses) {
        if (!model.is_link(use.resource)) continue;
        const Seconds time = use.up * model.time_at(use.resource, model.jobs()[j]);
        occupancy_.take({{use.resource.value(), time / gap_of(j)}});
      }
    }
  }

  // Chooses each job's tree separately, within the copy budgets that earlier jobs have left.
  ResultTrees one_by_one(Multicast method) {
    for (std::size_t j = 0; j < up_.size(); ++j) {
      ResultRouter router = router_for(j, occupancy_);
      Tree tree = Tree::flat(up_[j].root, up_[j].parents.size());
      if (method == Multicast::shortest) tree = router.merged_routes();
      if (method == Multicast::inmnt) tree = router.next_cheapest(up_[j]);
      occupancy_.take(router.candidate(tree, gap_of(j)).claims);
      chosen_.trees[j] = std::move(tree);
    }
    return chosen_;
  }

  ResultTrees all_at_once(Multicast method) {
    const std::vector<MulticastSession> all = sessions();
    const Admissions admissions =
        method == Multicast::kmmt
            ? admit_offline(all, occupancy_, KeyedRng{model_.problem().seed}).admissions
            : first_fit(all, occupancy_);
    for (std::size_t j = 0; j < all.size(); ++j) {
      if (const auto& choice = admissions[j]) {
        chosen_.trees[j] = all[j].candidates[*choice].tree;
        occupancy_.take(all[j].candidates[*choice].claims);
      }
    }
    for (std::size_t j = 0; j < all.size(); ++j) {
      if (!admissions[j]) force_admit(j, occupancy_);
    }
    return chosen_;
  }

  ResultTrees in_arrival_order(OnlineAdmission::Strictness strictness) {
    const std::vector<MulticastSession> all = sessions();
    OnlineAdmission online{occupancy_, max_copies_in(all), strictness};
    std::multimap<Seconds, std::size_t> arrivals;
    for (std::size_t j = 0; j < all.size(); ++j) arrivals.emplace(model_.jobs()[j].arrival, j);
    std::multimap<Seconds, Claims> departures;
    for (const auto& [now, j] : arrivals) {
      while (!departures.empty() && departures.begin()->first <= now) {
        online.occupancy().release(departures.extract(departures.begin()).mapped());
      }
      const auto choice = online.admit(all[j]);
      if (choice) chosen_.trees[j] = all[j].candidates[*choice].tree;
      const Job& job = model_.jobs()[j];
      departures.emplace(
          now + (static_cast<double>(job.steps) * (job.compute + forecast_.jobs[j].time)),
          choice ? all[j].candidates[*choice].claims : force_admit(j, online.occupancy()));
    }
    return chosen_;
  }

 private:
  [[nodiscard]] Seconds gap_of(std::size_t j) const { return forecast_.jobs[j].gap; }

  [[nodiscard]] ResultRouter router_for(std::size_t j, const LinkOccupancy& occupancy) const {
    return {model_, model_.jobs()[j], up_[j].root, occupancy};
  }

  [[nodiscard]] std::vector<MulticastSession> sessions() const {
    std::vector<MulticastSession> all(up_.size());
    for (std::size_t j = 0; j < all.size(); ++j) {
      all[j] = router_for(j, occupancy_).session(gap_of(j), candidates_each, up_[j]);
    }
    return all;
  }

  // Gives a job that was not admitted its cheapest tree anyway, and returns that tree's claims. The
  // job is reported as refused only if this tree does not fit either.
  Claims force_admit(std::size_t j, LinkOccupancy& occupancy) {
    ResultRouter router = router_for(j, occupancy);
    MulticastSession::Candidate taken = router.candidate(router.next_cheapest(up_[j]), gap_of(j));
    if (!occupancy.has_room_for(taken.claims)) chosen_.refused.push_back(j);
    occupancy.take(taken.claims);
    chosen_.trees[j] = std::move(taken.tree);
    return taken.claims;
  }

  CostModel& model_;
  const Trees& up_;
  const Forecast& forecast_;
  LinkOccupancy occupancy_;
  ResultTrees chosen_;
};

}  // namespace

std::optional<NodeId> overloaded_copier(const CostModel& model, const Trees& trees) {
  std::map<NodeId, std::size_t> copies;
  for (const Tree& tree : trees) {
    for (const auto& [copier, parent] : tree.relays) {
      const std::size_t total = copies[copier] += tree.children_of(copier);
      if (total > model.topology().node(copier).copies.value_or(total)) return copier;
    }
  }
  return std::nullopt;
}

ResultTrees result_trees(CostModel& model, const Trees& up, const Forecast& forecast,
                         Multicast method) {
  using enum Multicast;
  using Strictness = OnlineAdmission::Strictness;
  if (method == same) return {.trees = up};
  TreeChooser chooser{model, up, forecast};
  if (method == kmmt || method == first_fit) return chooser.all_at_once(method);
  if (method == omsm) return chooser.in_arrival_order(Strictness::lenient);
  if (method == omsm_strict) return chooser.in_arrival_order(Strictness::strict);
  return chooser.one_by_one(method);
}

}  // namespace triode::planning

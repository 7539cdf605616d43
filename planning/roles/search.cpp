#include "triode/planning/roles/search.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "triode/planning/model/forecast.hpp"

namespace triode::planning {
namespace {

// With no more aggregators than this, a move may go to any of them.
constexpr std::size_t few_aggregators = 24;
constexpr std::size_t nearby_partials = 4;

double fourth_power(Seconds time) { return std::pow(time.count() * time.count(), 2); }

using Group = std::vector<std::size_t>;  // of ranks

template <class Key>
std::vector<Group> groups_by(std::size_t workers, Key key) {
  std::map<decltype(key(0)), Group> by_key;
  for (std::size_t rank = 0; rank < workers; ++rank) by_key[key(rank)].push_back(rank);
  std::vector<Group> groups;
  groups.reserve(by_key.size());
  for (auto& [name, group] : by_key) groups.push_back(std::move(group));
  return groups;
}

// One pass over the moves of one job.
class JobPass {
 public:
  JobPass(CostModel& model, LocalSearch& search, std::size_t job, PlanScore::Objective objective,
          std::size_t work)
      : model_{model},
        search_{search},
        index_{job},
        job_{model.jobs()[job]},
        objective_{objective},
        work_{work} {}

  // Returns whether any move helped.
  bool run() {
    change_root();
    const std::size_t workers = job_.workers.size();
    reassign(groups_by(workers, [&](std::size_t rank) { return tree().parents[rank]; }));
    reassign(
        groups_by(workers, [&](std::size_t rank) { return model_.rack_of(job_.workers[rank]); }));
    reassign(groups_by(workers, [](std::size_t rank) { return rank; }));
    return has_moved_;
  }

 private:
  [[nodiscard]] const Tree& tree() const { return search_.trees()[index_]; }

  void offer(Tree moved) {
    if (search_.work() >= work_ || moved == tree()) return;
    has_moved_ = search_.offer(index_, std::move(moved), objective_) || has_moved_;
  }

  void change_root() {
    const Tree before = tree();
    for (const NodeId root : possible_roots(model_, job_)) {
      if (search_.work() >= work_) return;
      std::vector<NodeId> parents = before.parents;
      // The old root stays on as a partial, and then it does not.
      if (before.root != job_.server) offer(Tree::two_level(root, parents));
      std::ranges::replace(parents, before.root, root);
      offer(Tree::two_level(root, std::move(parents)));
      offer(with_rack_partials(model_, job_, root));
      offer(Tree::flat(root, job_.workers.size()));
    }
  }

  void reassign(const std::vector<Group>& groups) {
    for (const Group& group : groups) {
      if (search_.work() >= work_) return;
      for (const NodeId target : targets_for(job_.workers[group.front()])) {
        std::vector<NodeId> parents = tree().parents;
        for (const std::size_t rank : group) parents[rank] = target;
        offer(Tree::two_level(tree().root, std::move(parents)));
      }
    }
  }

  [[nodiscard]] std::set<NodeId> targets_for(NodeId worker) const {
    std::set<NodeId> targets;
    if (aggregators_.size() <= few_aggregators) {
      targets.insert(aggregators_.begin(), aggregators_.end());
    } else {
      for (const NodeId node : model_.route(worker, tree().root).nodes) targets.insert(node);
      for (const Topology::LinkEnd& link_end :
           model_.topology().link_ends(model_.rack_of(worker))) {
        if (model_.topology().node(link_end.peer).is_switch) targets.insert(link_end.peer);
      }
      std::set<std::pair<std::optional<std::size_t>, NodeId>> in_use;
      for (const auto& [partial, parent] : tree().relays) {
        in_use.emplace(model_.network().hops(worker, partial), partial);
        if (in_use.size() > nearby_partials) in_use.erase(std::prev(in_use.end()));
      }
      for (const auto& [hops, partial] : in_use) targets.insert(partial);
    }
    std::erase_if(targets, [&](NodeId node) {
      return !model_.could_hold(node, job_.at_partial, job_.min_window());
    });
    targets.insert(tree().root);
    return targets;
  }

  CostModel& model_;
  LocalSearch& search_;
  std::size_t index_;
  const Job& job_;
  PlanScore::Objective objective_;
  std::size_t work_;
  std::vector<NodeId> aggregators_ = model_.aggregators_for(job_);
  bool has_moved_ = false;
};

}  // namespace

bool PlanScore::beats(const PlanScore& other, Objective objective) const {
  const auto keys = [&](const PlanScore& score) {
    return std::array{score.streaming.count(),
                      objective == Objective::balance ? score.imbalance : 0, score.load,
                      score.round_trips.count()};
  };
  const auto is_less = [](double one, double another) { return one < another * (1 - rounding); };
  return std::ranges::lexicographical_compare(keys(*this), keys(other), is_less);
}

LocalSearch::LocalSearch(CostModel& model, Trees trees)
    : model_{model},
      chooser_{model},
      trees_{std::move(trees)},
      footprints_{model.footprints(trees_, trees_)} {
  focus_on(0);
  score_ = rescore();
}

void LocalSearch::focus_on(std::size_t job) {
  focus_ = job;
  busy_.assign(model_.resources(), {});
  for (std::size_t j = 0; j < footprints_.size(); ++j) {
    if (j == focus_) continue;
    const Job& other = model_.jobs()[j];
    for (const ResourceUsage::Use& use : footprints_[j].uses) {
      busy_[use.resource.value()] += other.for_all_blocks(model_.time_of(use, other));
    }
  }
  busiest_ = std::ranges::max(busy_);
  fourth_powers_ = 0;
  for (const Seconds time : busy_) fourth_powers_ += fourth_power(time);
}

std::optional<PlanScore> LocalSearch::rescore() {
  const Job& job = model_.jobs()[focus_];
  PlanScore score{.streaming = busiest_, .imbalance = fourth_powers_};
  for (const ResourceUsage::Use& use : footprints_[focus_].uses) {
    const Seconds before = busy_[use.resource.value()];
    const Seconds time = before + job.for_all_blocks(model_.time_of(use, job));
    score.streaming = std::max(score.streaming, time);
    score.imbalance += fourth_power(time) - fourth_power(before);
  }
  work_ += footprints_[focus_].uses.size();
  if (score_ && score.streaming * (1 - rounding) > score_->streaming) return std::nullopt;

  const auto windows = chooser_.choose(footprints_);
  if (!windows) return std::nullopt;
  for (std::size_t j = 0; j < footprints_.size(); ++j) {
    const ResourceUsage& usage = footprints_[j];
    const Seconds time = uncontended_time(model_.jobs()[j], usage, (*windows)[j]);
    score.streaming = std::max(score.streaming, time);
    score.imbalance += fourth_power(time);
    score.load += static_cast<double>(usage.hops * model_.jobs()[j].stream.bytes);
    score.round_trips += usage.round_trip();
    work_ += usage.memory.empty() ? 1 : 8 + (2 * usage.memory.size());
  }
  score.imbalance /= fourth_power(score.streaming);
  return score;
}

bool LocalSearch::offer(std::size_t job, Tree tree, PlanScore::Objective objective) {
  if (job != focus_) focus_on(job);
  ResourceUsage kept =
      std::exchange(footprints_[job], model_.footprint(model_.jobs()[job], tree, tree));
  const auto score = rescore();
  if (!score || (score_ && !score->beats(*score_, objective))) {
    footprints_[job] = std::move(kept);
    return false;
  }
  trees_[job] = std::move(tree);
  score_ = score;
  return true;
}

Tree with_rack_partials(const CostModel& model, const Job& job, NodeId root) {
  std::vector<NodeId> parents(job.workers.size(), root);
  const auto rack_of = [&](std::size_t rank) { return model.rack_of(job.workers[rank]); };
  for (const Group& group : groups_by(parents.size(), rack_of)) {
    const NodeId rack = rack_of(group.front());
    if (group.size() < 2 || !model.could_hold(rack, job.at_partial, job.min_window())) continue;
    for (const std::size_t rank : group) parents[rank] = rack;
  }
  return Tree::two_level(root, std::move(parents));
}

std::vector<NodeId> possible_roots(const CostModel& model, const Job& job) {
  std::vector<NodeId> roots = model.roots_for(job);
  std::erase_if(
      roots, [&](NodeId node) { return !model.could_hold(node, job.at_root, job.min_window()); });
  return roots;
}

LocalSearch search_locally(CostModel& model, Trees start, std::size_t work, std::size_t first) {
  LocalSearch search{model, std::move(start)};
  for (const auto& [objective, until] :
       {std::pair{PlanScore::Objective::balance, work / 2}, {PlanScore::Objective::load, work}}) {
    for (bool has_moved = true; has_moved;) {
      has_moved = false;
      for (std::size_t turn = 0; turn < model.jobs().size() && search.work() < until; ++turn) {
        const std::size_t j = (first + turn) % model.jobs().size();
        if (!model.jobs()[j].tree && JobPass{model, search, j, objective, until}.run())
          has_moved = true;
      }
    }
  }
  return search;
}

}  // namespace triode::planning

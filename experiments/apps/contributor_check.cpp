#include "triode/experiments/apps/contributor_check.hpp"

namespace triode {

ContributorCheck::ContributorCheck(const ScenarioJob& job)
    : block_{job.block()},
      buckets_{job.workload.buckets.size()},
      min_contributors_{job.min_contributors()} {}

void ContributorCheck::on_finished(Rank rank, const Reduction& reduction, std::uint64_t digest) {
  const std::uint32_t call = reduction.generation;
  const std::size_t step = call / buckets_;
  if (call < digests_.size()) {
    if (digests_[call] == digest) return;
    note(fmt::format("in step {}, rank {} differs over who contributed", step, rank.value()));
    return;
  }
  digests_.push_back(digest);
  std::vector<RankSet> senders = std::move(senders_[call]);
  senders_.erase(call);
  senders.resize(reduction.blocks.size());
  for (std::size_t index = 0; index < senders.size(); ++index) {
    const RankSet& named = reduction.blocks.at(index).contributors;
    if (const RankSet strangers = named - senders[index]; !strangers.empty()) {
      note(fmt::format("in step {}, block {} names {}, which never sent it", step, index,
                       to_string(strangers)));
    } else if (named.size() < min_contributors_) {
      note(fmt::format("in step {}, block {} holds only {}", step, index, to_string(named)));
    }
  }
}

void ContributorCheck::note(std::string violation) {
  if (!violation_) violation_ = std::move(violation);
}

}  // namespace triode

// Sees what all of a job's workers send and get, and so can check contributors with no values:
// each rank that a result names did send that block, there are enough of them, and all ranks agree.
#pragma once

#include "triode/experiments/scenario/scenario.hpp"

namespace triode {

class ContributorCheck : Pinned {
 public:
  explicit ContributorCheck(const ScenarioJob& job);

  void on_sent(const Message& contribution) {
    if (contribution.block.generation < digests_.size()) return;  // that call has ended
    std::vector<RankSet>& senders = senders_[contribution.block.generation];
    senders.resize(blocks_in(contribution.block.tensor_length, block_));
    senders.at(contribution.block.index).insert(contribution.source);
  }

  // `digest` covers this call, and all of the rank's before it.
  void on_finished(Rank rank, const Reduction& reduction, std::uint64_t digest);

  [[nodiscard]] const std::optional<std::string>& violation() const { return violation_; }

 private:
  void note(std::string violation);

  std::size_t block_;
  std::size_t buckets_;
  std::size_t min_contributors_;
  std::map<std::uint32_t, std::vector<RankSet>> senders_;  // by generation and block
  std::vector<std::uint64_t> digests_;                     // of the first rank to end each call
  std::optional<std::string> violation_;
};

}  // namespace triode

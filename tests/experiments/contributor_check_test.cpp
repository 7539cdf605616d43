// With no values to check, the auditor is all that stands behind `verified`.

#include "triode/experiments/apps/contributor_check.hpp"

#include "tests/support/check.hpp"

namespace triode::test {
namespace {

TEST_CASE("the auditor finds each way in which contributors can be wrong") {
  const std::vector<std::string> keys{"job.workers=4", "job.size=4", "job.policy=timer"};
  const Scenario scenario = Scenario::read(Settings::load(std::nullopt, keys));
  const auto verdict = [&](std::size_t named, std::uint64_t second_digest) {
    ContributorCheck check{scenario.jobs.at(0)};
    for (int rank = 0; rank < 3; ++rank) check.on_sent({.source = Rank{rank}});
    const Reduction reduction{.blocks = {{.contributors = RankSet::first(named)}}};
    check.on_finished(Rank{0}, reduction, 1);
    check.on_finished(Rank{1}, reduction, second_digest);
    return check.violation().value_or("sound");
  };
  CHECK(verdict(3, 1) == "sound");
  check_mentions(verdict(4, 1), "names rank 3, which never sent it");
  check_mentions(verdict(2, 1), "holds only ranks 0, 1");
  check_mentions(verdict(3, 2), "rank 1 differs");
}

}  // namespace
}  // namespace triode::test

// A straggler policy: a block closes as soon as the fastest k workers are in it, as in training
// with backup workers. It has no time-out, and the slowest always lose their gradients.
//
//   [[job]]
//   policy = "./fastest_k.so"
//   options = { k = 5 }         # by default, all but one

#include <triode/straggler/policy.hpp>

using namespace triode;

namespace {
class FastestK : public StragglerPolicy {
 public:
  FastestK(PolicyJob& job, const Options& options)
      : k_{options.get("k", std::max(job.workers() - 1, job.quorum()))} {
    if (k_ < job.quorum() || k_ > job.workers()) {
      options.fail("k", "give from the job's `quorum` to its number of workers");
    }
  }

  Decision on_arrival(const BlockStatus& block, const RankSet& /*ranks*/) override {
    return block.contributors.size() >= k_ ? Decision::close : Decision::keep_open;
  }

  // The base class would close a block that has aged with fewer.
  Decision on_sweep(const BlockStatus& /*block*/) override { return Decision::keep_open; }

 private:
  std::size_t k_;
};
}  // namespace

TRIODE_POLICY("fastest-k", FastestK)

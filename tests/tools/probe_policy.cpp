// A policy that misbehaves on request, or else shows through its time-out what it was called for.

#include <cstdlib>
#include <stdexcept>
#include <triode/straggler/policy.hpp>

namespace {
using namespace triode;

class Probe : public StragglerPolicy {
 public:
  Probe(PolicyJob& job, const Options& options)
      : job_{job}, does_{options.require<std::string>("does")} {}

  Decision on_arrival(const BlockStatus& /*block*/, const RankSet& /*ranks*/) override {
    if (does_ == "throw") throw std::runtime_error{"on purpose"};
    if (does_ == "crash") std::abort();
    return does_ == "rush" ? Decision::close : Decision::keep_open;
  }

  void on_close(const BlockStatus& block) override {
    if (does_ == "double" && !block.missing.empty()) job_.set_timeout(2 * job_.timeout());
  }

 private:
  PolicyJob& job_;
  std::string does_;
};

}  // namespace

TRIODE_POLICY("probe", Probe)

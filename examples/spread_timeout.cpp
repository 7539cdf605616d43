// A straggler policy: `adaptive`, with a time-out that follows the measured spread of the workers.
//
//   [[job]]
//   policy = "./spread_timeout.so"
//   options = { deviations = 4, least = "1ms", most = "1s" }

#include <triode/straggler/policy.hpp>

using namespace triode;
using namespace std::chrono_literals;

namespace {
class SpreadTimeout : public StragglerPolicy {
 public:
  SpreadTimeout(PolicyJob& job, const Options& options)
      : job_{job},
        deviations_{options.get("deviations", 4.0)},
        least_{options.get("least", 1ms)},
        most_{options.get("most", 1s)},
        lags_{job} {
    if (least_ > most_) options.fail("least", "give no more than `most`");
    job.everyone().for_each([&](Rank rank) { lags_[rank].mean = job.timeout(); });
  }

  void on_run_start() override { absent_ = {}; }
  void on_presence(const RankSet& ranks) override { absent_ = absent_ - ranks; }

  // Only a call's first block shows the spread: the window keeps the later ones in step.
  Decision on_arrival(const BlockStatus& block, const RankSet& ranks) override {
    if (block.index == 0) measure(ranks, block.age);
    return decide(block);
  }

  Decision on_sweep(const BlockStatus& block) override {
    if (block.has_aged) {
      // They are at least this late. Leaving them out would shrink the time-out for ever.
      measure(block.missing - absent_, block.age);
      absent_ = absent_ | block.missing;
    }
    return decide(block);
  }

 private:
  // How long after the first worker this one comes, smoothed as TCP smooths a round trip.
  struct Lag {
    Duration mean{};
    Duration deviation{};
  };

  [[nodiscard]] Decision decide(const BlockStatus& block) const {
    return (block.missing - absent_).empty() ? Decision::close : Decision::keep_open;
  }

  // The median worker sets the time-out, so that a steady straggler cannot stretch it.
  void measure(const RankSet& ranks, Duration sample) {
    ranks.for_each([&](Rank rank) {
      Lag& lag = lags_[rank];
      lag.deviation += (std::chrono::abs(sample - lag.mean) - lag.deviation) / 4;
      lag.mean += (sample - lag.mean) / 8;
    });
    std::vector<Duration> bounds;
    job_.everyone().for_each([&](Rank rank) {
      const Lag& lag = lags_[rank];
      bounds.push_back(lag.mean + std::chrono::round<Duration>(deviations_ * lag.deviation));
    });
    std::ranges::sort(bounds);
    job_.set_timeout(std::clamp(bounds[bounds.size() / 2], least_, most_));
    const std::chrono::duration<double, std::milli> timeout = job_.timeout();
    job_.measures().sample("timeout_ms", timeout.count());
  }

  PolicyJob& job_;
  double deviations_;
  Duration least_;
  Duration most_;
  PerWorker<Lag> lags_;
  RankSet absent_;
};
}  // namespace

TRIODE_POLICY("spread-timeout", SpreadTimeout)

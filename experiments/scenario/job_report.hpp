// One job's part of a scenario's report.
#pragma once

#include "triode/experiments/scenario/outcome.hpp"
#include "triode/experiments/scenario/roles.hpp"
#include "triode/experiments/scenario/slow_links.hpp"
#include "triode/node/jobs/jobs_report.hpp"

namespace triode {

struct RankReport {
  struct Pause {
    std::size_t step = 0;
    double start_ms = 0, ms = 0;
    TRIODE_JSON_FIELDS(step, start_ms, ms)
  };
  struct History {
    std::size_t iterations_sat_out = 0;
    std::vector<Pause> pauses;
    std::vector<std::size_t> left_out;
    TRIODE_JSON_FIELDS(iterations_sat_out, pauses, left_out)
  };

  // Under `share`, as the rank saw it.
  struct Sharing {
    struct Taken {
      std::size_t step = 0;
      Rank owner;
      double start_ms = 0, ms = 0;
      TRIODE_JSON_FIELDS(step, owner, start_ms, ms)
    };

    std::vector<Taken> took;
    std::vector<std::size_t> revoked;  // steps
    Omittable<double> back_ms;         // when it last got the training state
    TRIODE_JSON_FIELDS(took, revoked, back_ms)
  };

  Rank rank;
  std::string host;
  bool crashed = false;
  std::optional<double> contribution;
  std::uint64_t straggled_calls = 0;
  std::optional<TimeSummary> iteration_ms;
  Inlined<History> history;  // if it finished
  Omittable<double> crash_ms;
  // The steps in which it computed for more than a time-out longer than half of the ranks did.
  std::size_t late_starts = 0;
  std::optional<SlowLink> slow_link;
  std::uint64_t resends = 0;
  Inlined<Sharing> sharing;
  Omittable<RankWorkReport> work;  // as the root saw it
  TRIODE_JSON_FIELDS(rank, host, crashed, contribution, straggled_calls, iteration_ms, history,
                     crash_ms, late_starts, slow_link, resends, sharing, work)
};

// Times and sums come from the workers. Who straggled, and how soon that was seen, is the root's
// own finding.
struct JobReport {
  static JobReport of(const Scenario& scenario, const ScenarioJob& job, const Roles& roles,
                      const ScenarioOutcome& outcome, std::vector<std::string>& warnings);

  JobId id;
  std::size_t workers = 0;
  Collective collective = Collective::in_switch;
  std::string policy;
  std::uint64_t bytes = 0;
  PayloadKind payload = PayloadKind::values;
  std::uint64_t iterations = 0, buckets = 0, micro_batches = 0, block = 0, window = 0;
  std::string root;
  std::vector<std::string> partials, copiers;
  Omittable<CongestionControl> congestion;  // of a job that switches aggregate
  Duration gap_ns{};
  double normal_step_ms = 0;
  std::optional<TimeSummary> iteration_ms;  // if it finished
  std::optional<double> contribution;
  std::optional<double> full_batch_ms;  // the mean step time, over the share of gradients kept
  std::optional<double> exposed_ms;     // the mean time of communication that no compute hid
  std::uint64_t degraded_blocks = 0;
  bool verified = false;
  double timeout_ms = 0;
  std::size_t quorum = 0;
  std::optional<DetectionReport> detection_ms;
  SpreadReport spread_ms;
  std::vector<Rank> stragglers;
  std::vector<RankReport> ranks;
  Omittable<std::vector<double>> each_iteration_ms;
  Omittable<SeriesReport> result_bytes, window_bytes;
  Omittable<SharingReport> sharing;
  Omittable<MeasuresReport> policy_measures;
  Omittable<std::string> error;
  TRIODE_JSON_FIELDS(id, workers, collective, policy, bytes, payload, iterations, buckets,
                     micro_batches, block, window, root, partials, copiers, congestion, gap_ns,
                     normal_step_ms, iteration_ms, contribution, full_batch_ms, exposed_ms,
                     degraded_blocks, verified, timeout_ms, quorum, detection_ms, spread_ms,
                     stragglers, ranks, each_iteration_ms, result_bytes, window_bytes, sharing,
                     policy_measures, error)
};

}  // namespace triode

#include "triode/experiments/plans/apply_plan.hpp"

#include <thread>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/experiments/plans/fabric_controller.hpp"
#include "triode/experiments/plans/plan_file.hpp"
#include "triode/experiments/scenario/node_config.hpp"
#include "triode/node/jobs/job_requests.hpp"
#include "triode/platform/system/signal_guard.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

class PlanMigration : Pinned {
 public:
  explicit PlanMigration(const ApplyOptions& options)
      : options_{options},
        file_{options.plan},
        scenario_{file_.scenario()},
        roles_{file_.roles_in(scenario_, warnings_)},
        fabric_{scenario_, options.sockets} {}

  ApplyReport run() {
    if (!options_.removes_jobs) require_every_job_in_plan();
    Roles before;
    std::set<JobId> unchanged;
    for (const ScenarioJob& job : scenario_.jobs) {
      require_possible(job);
      if (auto running = fabric_.roles_of(job)) before[job.id()] = std::move(*running);
      if (is_unchanged(job)) unchanged.insert(job.id());
    }
    const auto steps = Reconfiguration::between(scenario_, before, roles_, unchanged);

    ApplyReport report{.steps = steps, .removed = remove_departing_jobs()};
    // An earlier `apply` may have been interrupted, and left a redirect that points at an old root.
    for (const JobId id : fabric_.jobs()) {
      if (const auto root = fabric_.root_of(id); root && roles_.contains(id))
        fabric_.update_redirects(id, *root);
    }
    for (const Reconfiguration::Step& step : steps) take(step);
    if (const auto lab = fabric_.lab_folder()) options_.tell_lab(*lab, scenario_, roles_);
    for (const auto& [id, roles] : roles_) {
      report.jobs.push_back(
          {.id = id,
           .root = scenario_.topology().name(roles.root()),
           .root_address = to_string(scenario_.topology().address(roles.root()).ip),
           .window = roles.window,
           .changed = !unchanged.contains(id),
           .halted_ms = reported_milliseconds(halted_for_[id])});
    }
    report.warnings = warnings_;
    return report;
  }

 private:
  [[nodiscard]] std::map<NodeId, std::string> configs_for(const ScenarioJob& job) const {
    std::map<NodeId, std::string> configs;
    const JobRoles& roles = roles_.at(job.id());
    for (const NodeId node : nodes_with_firmware(scenario_)) {
      if (roles.has_role(node)) configs[node] = role_config(scenario_, job, roles, node);
    }
    return configs;
  }

  [[nodiscard]] bool is_unchanged(const ScenarioJob& job) const {
    return configs_for(job) == fabric_.configs_of(job.id()) && !fabric_.is_halted(job.id());
  }

  void require_possible(const ScenarioJob& job) const {
    const Topology& topology = scenario_.topology();
    const auto root = fabric_.root_of(job.id());
    // If the job were running at a server that we cannot see, a second root would displace it.
    if (!root && job.server) fabric_.require(*job.server);
    for (const auto& [node, config] : configs_for(job)) {
      fabric_.require(node);
      fabric_.ask(node, CheckRole{config});
    }
    if (!root) return;
    const JobSettings old = fabric_.config_at(*root, job.id()).job;
    const JobSettings& next = job.config.job;
    if (old.workers != next.workers || old.block != next.block || old.values != next.values ||
        old.udp_port != next.udp_port || old.format != Format::full) {
      throw InputError{
          fmt::format("job {} at '{}' has other workers, blocks, values or port than the plan's, "
                      "so its run cannot go on; "
                      "end it there with `triode ctl remove-job {}`, and apply the plan again",
                      job.id().value(), topology.name(*root), job.id().value())};
    }
  }

  // Jobs that the plan lacks cannot be left running, because the plan may use their memory.
  void require_every_job_in_plan() const {
    std::string lacking;
    for (const JobId id : fabric_.jobs()) {
      if (roles_.contains(id)) continue;
      lacking += fmt::format("{}job {}", lacking.empty() ? "" : ", ", id.value());
    }
    if (lacking.empty()) return;
    throw InputError{
        fmt::format("the switches have jobs that the plan lacks: {}; plan for them "
                    "too, or give --remove-jobs to end them",
                    lacking)};
  }

  std::vector<JobId> remove_departing_jobs() {
    std::vector<JobId> removed;
    for (const JobId id : fabric_.jobs()) {
      if (roles_.contains(id)) continue;
      for (const auto& [node, config] : fabric_.configs_of(id)) fabric_.ask(node, RemoveJob{id});
      removed.push_back(id);
    }
    return removed;
  }

  void take(const Reconfiguration::Step& step) {
    std::vector<JobId> halting = step.paused;
    halting.insert(halting.end(), step.moved.begin(), step.moved.end());
    try {
      take_down(halting);
      for (const JobId id : step.moved) set_up(scenario_.job(id));
    } catch (const Interrupted&) {
      if (const std::string stranded = stranded_jobs(); !stranded.empty()) log_warning(stranded);
      throw;
    } catch (const std::exception& error) {
      const std::string stranded = stranded_jobs();
      throw RunError{fmt::format("{}{}{}", error.what(), stranded.empty() ? "" : "; ", stranded)};
    }
  }

  [[nodiscard]] std::string stranded_jobs() const {
    std::string ids;
    for (const auto& [id, since] : halted_since_) {
      if (!fabric_.root_of(id)) ids += fmt::format("{}job {}", ids.empty() ? "" : ", ", id.value());
    }
    if (ids.empty()) return {};
    return fmt::format("left halted, with no root: {}; apply this plan or the old one again", ids);
  }

  void drain(const std::map<JobId, NodeId>& roots) {
    const auto deadline = steady_clock::now() + options_.wait + options_.patience;
    std::map<JobId, HaltProgress> drains;
    for (;;) {
      for (const auto& [id, root] : roots)
        drains[id] = fabric_.ask(root, HaltJob{id, options_.patience});
      const auto busy =
          std::ranges::find_if(drains, [](const auto& job) { return !job.second.drained; });
      if (busy == drains.end()) break;
      if (steady_clock::now() > deadline) {
        throw RunError{fmt::format(
            "job {} goes on as it was, since {} still lacked results after {}; a block may be "
            "waiting for a worker that is gone, or else raise --wait",
            busy->first.value(), busy->second.behind, to_string(options_.wait))};
      }
      std::this_thread::sleep_for(2ms);
      signals_.throw_if_any();
    }
    for (const auto& [id, last] : drains) {
      const std::size_t silent = last.silent_count;
      // If every worker is silent and no block is abandoned, the run had already ended.
      const bool is_over = silent == scenario_.job(id).workers() && !last.abandons_blocks;
      if (silent == 0 || is_over) continue;
      warnings_.push_back(
          fmt::format("job {} moved without {}, which did not answer; if that worker was only "
                      "frozen, it may lack results",
                      id.value(), last.silent));
    }
  }

  // Halts the jobs, waits until their workers have every result, and removes all their roles.
  void take_down(const std::vector<JobId>& jobs) {
    std::map<JobId, NodeId> roots;
    for (const JobId id : jobs) {
      halted_since_.try_emplace(id, steady_clock::now());
      if (const auto root = fabric_.root_of(id)) roots[id] = *root;
    }
    try {
      drain(roots);
    } catch (const std::exception&) {
      for (const auto& [id, root] : roots) resume(id, root);
      throw;
    }
    for (const JobId id : jobs) fabric_.park(id);
  }

  // A failure is only logged, so that one unreachable switch does not leave other jobs halted.
  void resume(JobId id, NodeId root) const {
    try {
      fabric_.ask(root, ResumeJob{id});
    } catch (const std::runtime_error& error) {
      log_warning(fmt::format("job {} may still be halted: {}", id.value(), error.what()));
    }
  }

  // The root is set up last, because it tells the workers to resume.
  void set_up(const ScenarioJob& job) {
    const NodeId root = roles_.at(job.id()).root();
    const auto configs = configs_for(job);
    for (const auto& [node, config] : configs) {
      if (node != root) fabric_.take_role(node, job.id(), config);
    }
    fabric_.take_role(root, job.id(), configs.at(root));
    fabric_.update_redirects(job.id(), root);
    halted_for_[job.id()] = steady_clock::now() - halted_since_.at(job.id());
  }

  const ApplyOptions& options_;
  SignalGuard signals_;
  std::vector<std::string> warnings_;
  PlanFile file_;
  Scenario scenario_;
  Roles roles_;
  FabricController fabric_;
  std::map<JobId, steady_clock::time_point> halted_since_;
  std::map<JobId, Duration> halted_for_;
};

}  // namespace

ApplyReport apply_plan(const ApplyOptions& options) { return PlanMigration{options}.run(); }

}  // namespace triode

#include "triode/tools/control/plan_change.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/tools/control/fleet.hpp"
#include "triode/tools/lab/process.hpp"
#include "triode/tools/lab/standing_lab.hpp"
#include "triode/tools/plan/plan_file.hpp"
#include "triode/tools/plan/plan_report.hpp"
#include "triode/tools/scenario/node_config.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

class Migration : Pinned {
 public:
  explicit Migration(const PlanChange& change)
      : change_{change},
        file_{change.plan},
        scenario_{file_.scenario()},
        roles_{file_.roles_in(scenario_, warnings_)},
        fleet_{scenario_, change.sockets} {}

  Report run() {
    if (!change_.removes_jobs) require_every_job_in_plan();
    Roles before;
    std::set<JobId> unchanged;
    for (const ScenarioJob& job : scenario_.jobs) {
      require_possible(job);
      if (auto running = fleet_.roles_of(job)) before[job.id()] = std::move(*running);
      if (is_unchanged(job)) unchanged.insert(job.id());
    }
    const auto steps = Reconfiguration::between(scenario_, before, roles_, unchanged);

    Report report = new_report();
    report.update({{"steps", steps_report(steps)}, {"removed", remove_departing_jobs()}});
    // An earlier change may have ended before this, and left a baton that is no longer the last.
    for (const JobId id : fleet_.jobs()) {
      if (const auto root = fleet_.root_of(id); root && roles_.contains(id))
        fleet_.point_signposts(id, *root);
    }
    for (const Reconfiguration::Step& step : steps) take(step);
    if (const auto lab = fleet_.lab_folder()) StandingLab::note_new_roles(*lab, scenario_, roles_);
    for (const auto& [id, roles] : roles_) {
      report["jobs"].push_back(
          {{"id", id.value()},
           {"root", scenario_.topology().name(roles.root())},
           {"root_address", to_string(scenario_.topology().address(roles.root()).ip)},
           {"window", roles.window},
           {"changed", !unchanged.contains(id)},
           {"halted_ms", reported_milliseconds(halted_for_[id])}});
    }
    report["warnings"] = warnings_;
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
    return configs_for(job) == fleet_.configs_of(job.id()) && !fleet_.is_halted(job.id());
  }

  void require_possible(const ScenarioJob& job) const {
    const Topology& topology = scenario_.topology();
    const auto root = fleet_.root_of(job.id());
    // Were the job running there, a second root would take its workers' place.
    if (!root && job.server) fleet_.require(*job.server);
    for (const auto& [node, config] : configs_for(job)) {
      fleet_.require(node);
      fleet_.ask(node, {.command = "check-role", .text = config});
    }
    if (!root) return;
    const JobSettings old = fleet_.config_at(*root, job.id()).job;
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

  // The plan may count on their memory, so they cannot simply stay.
  void require_every_job_in_plan() const {
    std::string lacking;
    for (const JobId id : fleet_.jobs()) {
      if (roles_.contains(id)) continue;
      lacking += fmt::format("{}job {}", lacking.empty() ? "" : ", ", id.value());
    }
    if (lacking.empty()) return;
    throw InputError{
        fmt::format("the switches have jobs that the plan lacks: {}; plan for them "
                    "too, or give --remove-jobs to end them",
                    lacking)};
  }

  Report remove_departing_jobs() {
    Report removed = Report::array();
    for (const JobId id : fleet_.jobs()) {
      if (roles_.contains(id)) continue;
      for (const auto& [node, config] : fleet_.configs_of(id))
        fleet_.ask(node, {.command = "remove-job", .job = id.value()});
      removed.push_back(id.value());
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
      if (!fleet_.root_of(id)) ids += fmt::format("{}job {}", ids.empty() ? "" : ", ", id.value());
    }
    if (ids.empty()) return {};
    return fmt::format("left halted, with no root: {}; apply this plan or the old one again", ids);
  }

  // Returns the jobs that still have blocks in flight, each with the ranks that wait for them.
  std::map<JobId, std::string> ask_to_halt(const std::map<JobId, NodeId>& roots,
                                           std::map<JobId, Report>& drains) const {
    std::map<JobId, std::string> busy;
    for (const auto& [id, root] : roots) {
      const Report& drain = drains[id] = fleet_.ask(
          root, {.command = "halt-job", .job = id.value(), .patience = change_.patience});
      if (drain.at("drained") == false) busy[id] = drain.at("behind");
    }
    return busy;
  }

  void drain(const std::map<JobId, NodeId>& roots) {
    const auto deadline = steady_clock::now() + change_.wait + change_.patience;
    std::map<JobId, Report> drains;
    for (auto busy = ask_to_halt(roots, drains); !busy.empty(); busy = ask_to_halt(roots, drains)) {
      if (steady_clock::now() > deadline) {
        throw RunError{fmt::format(
            "job {} goes on as it was, since {} still lacked results after {}; a block may be "
            "waiting for a worker "
            "that is gone, or else raise --wait",
            busy.begin()->first.value(), busy.begin()->second, to_string(change_.wait))};
      }
      std::this_thread::sleep_for(2ms);
      interruptions_.throw_if_any();
    }
    for (const auto& [id, last] : drains) {
      const std::size_t silent = last.at("silent_count");
      // If all are silent and owed nothing, their run is over.
      const bool is_over =
          silent == scenario_.job(id).workers() && last.at("abandons_blocks") == false;
      if (silent == 0 || is_over) continue;
      warnings_.push_back(
          fmt::format("job {} moved without {}, which did not answer; if that worker was only "
                      "frozen, it may lack results",
                      id.value(), last.at("silent").get<std::string>()));
    }
  }

  // Once its workers have every result, a job gives up all its roles.
  void take_down(const std::vector<JobId>& jobs) {
    std::map<JobId, NodeId> roots;
    for (const JobId id : jobs) {
      halted_since_.try_emplace(id, steady_clock::now());
      if (const auto root = fleet_.root_of(id)) roots[id] = *root;
    }
    try {
      drain(roots);
    } catch (const std::exception&) {
      for (const auto& [id, root] : roots) resume(id, root);
      throw;
    }
    for (const JobId id : jobs) fleet_.park(id);
  }

  // One switch that is gone must not keep the others' jobs halted.
  void resume(JobId id, NodeId root) const {
    try {
      fleet_.ask(root, {.command = "resume-job", .job = id.value()});
    } catch (const std::runtime_error& error) {
      log_warning(fmt::format("job {} may still be halted: {}", id.value(), error.what()));
    }
  }

  // The root comes last, as it tells the workers to go on.
  void set_up(const ScenarioJob& job) {
    const NodeId root = roles_.at(job.id()).root();
    const auto configs = configs_for(job);
    for (const auto& [node, config] : configs) {
      if (node != root) fleet_.take_role(node, job.id(), config);
    }
    fleet_.take_role(root, job.id(), configs.at(root));
    fleet_.point_signposts(job.id(), root);
    halted_for_[job.id()] = steady_clock::now() - halted_since_.at(job.id());
  }

  const PlanChange& change_;
  Interruptions interruptions_;
  std::vector<std::string> warnings_;
  PlanFile file_;
  Scenario scenario_;
  Roles roles_;
  Fleet fleet_;
  std::map<JobId, steady_clock::time_point> halted_since_;
  std::map<JobId, Duration> halted_for_;
};

}  // namespace

Report apply_plan(const PlanChange& change) { return Migration{change}.run(); }

}  // namespace triode

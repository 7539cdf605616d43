// The control requests that show and change a switch's jobs.
#pragma once

#include "triode/node/config/switch_config.hpp"
#include "triode/node/control/protocol.hpp"
#include "triode/node/jobs/jobs_report.hpp"

namespace triode {

struct JobChange {
  JobId job;
  std::string outcome;  // added, changed, replaced or removed
  TRIODE_JSON_FIELDS(job, outcome)
};

struct ShowJobs {
  static constexpr const char* command = "jobs";
  using Answer = JobsReport;
  std::optional<JobId> job;
  TRIODE_JSON_FIELDS(job)
};

struct AddJob {
  static constexpr const char* command = "add-job";
  static constexpr bool changes_switch = true;
  using Answer = JobChange;
  std::vector<std::string> settings;  // each "key=value"
  TRIODE_JSON_FIELDS(settings)
};

struct ChangeJob {
  static constexpr const char* command = "change-job";
  static constexpr bool changes_switch = true;
  using Answer = JobChange;
  JobId job;
  std::vector<std::string> settings;
  TRIODE_JSON_FIELDS(job, settings)
};

struct RemoveJob {
  static constexpr const char* command = "remove-job";
  static constexpr bool changes_switch = true;
  using Answer = JobChange;
  JobId job;
  TRIODE_JSON_FIELDS(job)
};

// The rest are the steps by which `triode ctl apply` moves jobs to a new plan.

struct SwitchRoles {
  struct Role {
    JobId job;
    std::string config;  // its [[job]], as TOML
    bool halted = false;
    TRIODE_JSON_FIELDS(job, config, halted)
  };
  // A job for which this switch used to be the root.
  struct FormerRoot {
    JobId job;
    std::optional<HandoverState> handover;  // while the job has no root
    TRIODE_JSON_FIELDS(job, handover)
  };

  std::string fabric;
  std::string address;
  std::vector<Role> roles;
  std::vector<FormerRoot> former_roots;
  TRIODE_JSON_FIELDS(fabric, address, roles, former_roots)
};

struct HaltProgress {
  bool drained = false;
  std::string behind, silent;  // lists of ranks, as text
  std::size_t silent_count = 0;
  bool abandons_blocks = false;
  TRIODE_JSON_FIELDS(drained, behind, silent, silent_count, abandons_blocks)
};

struct ShowRoles {
  static constexpr const char* command = "show-roles";
  using Answer = SwitchRoles;
  TRIODE_NO_JSON_FIELDS
};

struct CheckRole {
  static constexpr const char* command = "check-role";
  using Answer = Acknowledgement;
  std::string config;
  TRIODE_JSON_FIELDS(config)
};

struct HaltJob {
  static constexpr const char* command = "halt-job";
  static constexpr bool changes_switch = true;
  using Answer = HaltProgress;
  JobId job;
  Duration patience{};
  TRIODE_JSON_FIELDS(job, patience)
};

struct ResumeJob {
  static constexpr const char* command = "resume-job";
  static constexpr bool changes_switch = true;
  using Answer = Acknowledgement;
  JobId job;
  TRIODE_JSON_FIELDS(job)
};

struct ParkJob {
  static constexpr const char* command = "park-job";
  static constexpr bool changes_switch = true;
  using Answer = HandoverState;
  JobId job;
  TRIODE_JSON_FIELDS(job)
};

struct TakeRole {
  static constexpr const char* command = "take-role";
  static constexpr bool changes_switch = true;
  using Answer = Acknowledgement;
  std::string config;
  HandoverState handover;
  TRIODE_JSON_FIELDS(config, handover)
};

struct RedirectJob {
  static constexpr const char* command = "point-job";
  static constexpr bool changes_switch = true;
  using Answer = Acknowledgement;
  JobId job;
  std::string root;
  TRIODE_JSON_FIELDS(job, root)
};

// `jobs` gives the switch's jobs, or throws an InputError if its program has none.
void serve_job_requests(RequestHandlers& handlers, const SwitchConfig& config,
                        const std::function<JobManager&()>& jobs);

}  // namespace triode

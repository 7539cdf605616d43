// `triode ctl apply`: moves running switches from their current roles to those of a saved plan.
#pragma once

#include "triode/experiments/plans/scenario_plan.hpp"

namespace triode {

struct ApplyOptions {
  std::filesystem::path plan;
  // Control sockets, or folders of them. One socket of a lab stands for all of that lab's sockets.
  std::vector<std::filesystem::path> sockets;
  Duration patience = std::chrono::seconds{1};  // after which a silent worker counts as gone
  Duration wait = std::chrono::seconds{10};     // for the blocks in flight, in each step
  bool removes_jobs = false;  // remove jobs that the plan lacks, instead of refusing
  // Called at the end if the switches belong to a running lab, so that the lab learns the new
  // roles.
  std::function<void(const std::filesystem::path& folder, const Scenario&, const Roles&)> tell_lab;
};

struct ApplyReport {
  struct MovedJob {
    JobId id;
    std::string root, root_address;
    std::size_t window = 0;
    bool changed = false;
    double halted_ms = 0;
    TRIODE_JSON_FIELDS(id, root, root_address, window, changed, halted_ms)
  };

  std::vector<Reconfiguration::Step> steps;
  std::vector<JobId> removed;
  std::vector<MovedJob> jobs;
  std::vector<std::string> warnings;
  TRIODE_JSON_FIELDS(steps, removed, jobs, warnings)
};

// An InputError means that nothing was changed. After any other failure, running it again continues
// from where it stopped.
ApplyReport apply_plan(const ApplyOptions& options);

}  // namespace triode

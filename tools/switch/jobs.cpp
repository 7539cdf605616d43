#include "triode/tools/switch/jobs.hpp"

#include <fmt/core.h>

namespace triode {

void Jobs::require_room_for(const JobConfig& config) const {
  try {
    JobLayout::of(config.job, core_.chip().smallest_mtu());
  } catch (const InputError& error) {
    config.source.fail("memory", error.what());
  }
}

void Jobs::warn_of(const JobConfig& config) const {
  if (const auto warning = config.warning(); warning && !core_.settings().is_quiet) {
    log_warning(*warning);
  }
}

const RunningJob& Jobs::add(const JobConfig& config) {
  const JobId id = config.job.id;
  if (jobs_.contains(id)) {
    config.source.fail("id",
                       fmt::format("there is a job {} already; give each its own id", id.value()));
  }
  require_room_for(config);
  Root& root = program_.add_job(config.job);
  try {
    Mitigation& mitigation = Mitigation::install(root, config.mitigation);
    warn_of(config);
    return jobs_.emplace(id, RunningJob{config, root, mitigation}).first->second;
  } catch (...) {
    program_.remove_job(id);
    throw;
  }
}

Jobs::Change Jobs::change(JobId id, std::span<const std::string> overrides) {
  JobConfig config = JobConfig::read(at(id).config.source.with(overrides));
  if (config.job.id != id) config.source.fail("id", "a job keeps its id; add another job instead");

  RunningJob& running = jobs_.at(id);
  config.job.adopts_epochs = running.config.job.adopts_epochs;
  if (config.job == running.config.job) {
    running.mitigation.change(config.mitigation);
    running.config = config;
    warn_of(config);
    return Change::run_kept;
  }
  require_room_for(config);
  remove(id);
  add(config);
  return Change::job_replaced;
}

void Jobs::remove(JobId id) {
  program_.remove_job(at(id).config.job.id);
  jobs_.erase(id);
}

const RunningJob& Jobs::at(JobId id) const {
  const auto job = jobs_.find(id);
  if (job == jobs_.end()) {
    throw InputError{
        fmt::format("the switch has no job {}; `triode ctl jobs` lists its jobs", id.value())};
  }
  return job->second;
}

}  // namespace triode

#include "triode/tools/switch/jobs.hpp"

#include <fmt/core.h>

namespace triode {

void Jobs::require_sound(const JobConfig& config) const {
  const auto mtu = core_.chip().smallest_mtu();
  try {
    if (config.uplink) {
      PartialLayout::of(config.job, mtu);
    } else {
      JobLayout::of(config.job, mtu);
    }
  } catch (const InputError& error) {
    config.source.fail("memory", error.what());
  }
  const auto address = core_.chip().address();
  if (config.uplink && address && config.uplink->parent.ip == address->ip) {
    config.source.fail("parent", "that is this switch; for a root, remove this key");
  }
  if (!config.uplink) config.mitigation.try_out(config.job.workers);
}

void Jobs::warn_of(const JobConfig& config) const {
  if (core_.settings().is_quiet) return;
  for (const std::string& warning : config.warnings()) log_warning(warning);
}

void Jobs::add(const JobConfig& config) {
  const JobId id = config.job.id;
  if (roots_.contains(id) || partials_.contains(id)) {
    config.source.fail("id",
                       fmt::format("there is a job {} already; give each its own id", id.value()));
  }
  require_sound(config);
  if (config.uplink) {
    partials_.emplace(id, RunningPartial{config, program_.add_partial(config.job, *config.uplink)});
    return;
  }
  Root& root = program_.add_job(config.job);
  try {
    roots_.emplace(id, RunningJob{config, root, Mitigation::install(root, config.mitigation)});
  } catch (...) {
    program_.remove_job(id);
    throw;
  }
  warn_of(config);
}

Jobs::Change Jobs::change(JobId id, std::span<const std::string> overrides) {
  const JobConfig& old = config_of(id);
  JobConfig config = JobConfig::read(old.source.with(overrides));
  if (config.job.id != id) config.source.fail("id", "a job keeps its id; add another job instead");
  config.job.adopts_epochs = old.job.adopts_epochs;
  if (config.job == old.job && !config.uplink && !old.uplink) {
    RunningJob& running = roots_.at(id);
    running.mitigation.change(config.mitigation);
    running.config = config;
    warn_of(config);
    return Change::run_kept;
  }
  require_sound(config);
  const bool was_partial = old.uplink.has_value();
  remove(id);
  add(config);
  return was_partial ? Change::run_kept : Change::job_replaced;
}

void Jobs::remove(JobId id) {
  program_.remove_job(config_of(id).job.id);
  roots_.erase(id);
  partials_.erase(id);
}

const JobConfig& Jobs::config_of(JobId id) const {
  if (const auto root = roots_.find(id); root != roots_.end()) return root->second.config;
  if (const auto part = partials_.find(id); part != partials_.end()) return part->second.config;
  throw InputError{
      fmt::format("the switch has no job {}; `triode ctl jobs` lists its jobs", id.value())};
}

}  // namespace triode

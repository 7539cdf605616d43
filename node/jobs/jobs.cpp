#include "triode/node/jobs/jobs.hpp"

namespace triode {

void JobManager::begin_replay() {
  trusted_policies_.emplace();
  for (const auto& [id, job] : roots_) trusted_policies_->insert(job.config.policy_name());
}

void JobManager::require_trusted(const JobConfig& config) const {
  if (trusted_policies_ && config.mitigation.policy == PolicyKind::user &&
      !trusted_policies_->contains(config.policy_name()))
    throw InputError{"it names a policy's library, and a capture cannot have code run"};
}

void JobManager::require_valid(const JobConfig& config) const {
  require_trusted(config);
  const auto mtu = core_.chip().smallest_mtu();
  try {
    if (config.uplink) PartialLayout::of(config.job, mtu);
    if (config.is_root()) JobLayout::of(config.job, mtu);
  } catch (const InputError& error) {
    config.source.fail("memory", error.what());
  }
  const auto address = core_.chip().address();
  const auto refuse_self = [&](std::string_view key, const SwitchAddress& other) {
    if (address && other.ip == address->ip)
      config.source.fail(key, "that is this switch; for a root, remove this key");
  };
  if (config.uplink) refuse_self("parent", config.uplink->parent);
  if (config.feeder) refuse_self("feeder", *config.feeder);
  if (config.is_root()) config.mitigation.try_out(config.job.workers);
}

void JobManager::require_memory_for(const JobConfig& config) const {
  const auto sums_here = [](const JobConfig& job) { return job.is_root() || job.uplink; };
  if (!memory_ || !sums_here(config)) return;
  std::uint64_t free = memory_->bytes;
  const auto count = [&](const auto& running) {
    for (const auto& [id, other] : running) {
      if (id != config.job.id && sums_here(other.config))
        free -= other.config.job.memory.value_or(ByteSize{}).bytes;
    }
  };
  count(roots_);
  count(relays_);
  if (config.job.memory && config.job.memory->bytes <= free) return;
  config.source.fail("memory",
                     fmt::format("the switch's memory is limited, and its other jobs leave {} of "
                                 "its {} bytes; give the job a `memory` within that",
                                 free, memory_->bytes));
}

void JobManager::warn_of(const JobConfig& config) const {
  if (core_.settings().is_quiet) return;
  for (const std::string& warning : config.warnings()) log_warning(warning);
}

void JobManager::add(JobConfig config) {
  config.job.adopts_epochs |= trusted_policies_.has_value();
  const JobId id = config.job.id;
  if (roots_.contains(id) || relays_.contains(id)) {
    config.source.fail("id",
                       fmt::format("there is a job {} already; give each its own id", id.value()));
  }
  require_valid(config);
  require_memory_for(config);
  if (config.feeder) {
    relays_.emplace(
        id, RunningRelay{config, program_.add_relay(config.job, *config.feeder, config.uplink)});
    return;
  }
  RootAggregator& root = program_.add_job(config.job);
  try {
    roots_.emplace(id, RunningJob{config, root, Mitigation::install(root, config.mitigation)});
  } catch (...) {
    program_.remove_job(id);
    throw;
  }
  warn_of(config);
}

JobManager::Change JobManager::change(JobId id, std::span<const std::string> overrides) {
  const JobConfig& old = config_of(id);
  JobConfig config = JobConfig::read(old.source.with(overrides));
  if (config.job.id != id) config.source.fail("id", "a job keeps its id; add another job instead");
  config.job.adopts_epochs = old.job.adopts_epochs;
  require_trusted(config);
  if (config.job == old.job && config.is_root() && old.is_root()) {
    RunningJob& running = roots_.at(id);
    running.mitigation.change(config.mitigation);
    running.config = config;
    warn_of(config);
    return Change::run_kept;
  }
  require_valid(config);
  require_memory_for(config);
  const bool was_root = old.is_root();
  remove(id);
  add(config);
  return was_root ? Change::job_replaced : Change::run_kept;
}

void JobManager::remove(JobId id) {
  program_.remove_job(config_of(id).job.id);
  roots_.erase(id);
  relays_.erase(id);
}

HandoverState JobManager::park(JobId id) {
  RootAggregator& halted = root(id);
  if (!halted.latest_run().is_halted)
    throw InputError{fmt::format("job {} is not halted", id.value())};
  const Redirect redirect{.udp_port = halted.job().udp_port, .handover = halted.halt({}).handover};
  remove(id);
  return (redirects()[id] = redirect).handover;
}

RootAggregator& JobManager::root(JobId id) {
  if (!roots_.contains(id))
    throw InputError{fmt::format("the switch is not the root of job {}", id.value())};
  return roots_.at(id).root;
}

const JobConfig& JobManager::config_of(JobId id) const {
  if (const auto root = roots_.find(id); root != roots_.end()) return root->second.config;
  if (const auto relay = relays_.find(id); relay != relays_.end()) return relay->second.config;
  throw InputError{
      fmt::format("the switch has no job {}; `triode ctl jobs` lists its jobs", id.value())};
}

}  // namespace triode

#include "triode/node/jobs/job_requests.hpp"

namespace triode {
namespace {

JobChange logged(JobChange change, const std::vector<std::string>& settings) {
  log_note(fmt::format("job {} {}{}{}", change.job.value(), change.outcome,
                       settings.empty() ? "" : ": ", fmt::join(settings, " ")));
  return change;
}

SwitchRoles roles_of(JobManager& jobs, const SwitchConfig& config) {
  SwitchRoles state{.fabric = config.fabric,
                    .address = to_string(config.core.address.value_or(SwitchAddress{}).ip)};
  for (const auto& [id, job] : jobs.roots())
    state.roles.push_back({id, job.config.text(), job.root.latest_run().is_halted});
  for (const auto& [id, relay] : jobs.relays()) state.roles.push_back({id, relay.config.text()});
  for (const auto& [id, redirect] : jobs.redirects())
    state.former_roots.push_back(
        {id, redirect.root ? std::nullopt : std::optional{redirect.handover}});
  return state;
}

}  // namespace

void serve_job_requests(RequestHandlers& handlers, const SwitchConfig& config,
                        const std::function<JobManager&()>& jobs) {
  handlers.on<ShowJobs>([jobs](const ShowJobs& request) {
    if (request.job) static_cast<void>(jobs().config_of(*request.job));  // refuses an unknown one
    return JobsReport::of(jobs(), request.job);
  });
  handlers.on<AddJob>([jobs](const AddJob& request) {
    const Settings blank = Settings::load(std::nullopt, {}).table("job");
    const JobConfig job = JobConfig::read(blank.with(request.settings));
    jobs().add(job);
    return logged({job.job.id, "added"}, request.settings);
  });
  handlers.on<ChangeJob>([jobs](const ChangeJob& request) {
    const bool keeps_run =
        jobs().change(request.job, request.settings) == JobManager::Change::run_kept;
    return logged({request.job, keeps_run ? "changed" : "replaced"}, request.settings);
  });
  handlers.on<RemoveJob>([jobs](const RemoveJob& request) {
    jobs().remove(request.job);
    return logged({request.job, "removed"}, {});
  });

  handlers.on<ShowRoles>(
      [jobs, &config](ShowRoles /*request*/) { return roles_of(jobs(), config); });
  handlers.on<CheckRole>([jobs](const CheckRole& request) {
    jobs().require_valid(JobConfig::parse(request.config));
    return Acknowledgement{};
  });
  handlers.on<HaltJob>([jobs](const HaltJob& request) {
    const DrainStatus drain = jobs().root(request.job).halt(request.patience);
    return HaltProgress{.drained = drain.is_settled && drain.behind.empty(),
                        .behind = to_string(drain.behind),
                        .silent = to_string(drain.silent),
                        .silent_count = drain.silent.size(),
                        .abandons_blocks = drain.abandons_blocks};
  });
  handlers.on<ResumeJob>([jobs](const ResumeJob& request) {
    jobs().root(request.job).resume();
    return Acknowledgement{};
  });
  handlers.on<ParkJob>([jobs](const ParkJob& request) { return jobs().park(request.job); });
  handlers.on<TakeRole>([jobs](const TakeRole& request) {
    const JobConfig job = JobConfig::parse(request.config);
    jobs().add(job);
    if (job.is_root()) jobs().root(job.job.id).take_over(request.handover);
    log_note(fmt::format("job {} has a new plan", job.job.id.value()));
    return Acknowledgement{};
  });
  handlers.on<RedirectJob>([jobs](const RedirectJob& request) {
    if (jobs().redirects().contains(request.job))
      jobs().redirects().at(request.job).root = Ipv4Address::parse(request.root);
    return Acknowledgement{};
  });
}

}  // namespace triode

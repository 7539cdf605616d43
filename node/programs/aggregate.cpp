// The entry of `aggregate`. The folder `jobs` has its settings, its report and its requests.

#include "triode/node/programs/aggregate.hpp"

#include "triode/node/jobs/job_requests.hpp"
#include "triode/node/programs/catalogue.hpp"

namespace triode {
namespace {

class AggregateInstance final : public ProgramInstance {
 public:
  AggregateInstance(const SwitchConfig& config, std::vector<JobConfig> jobs)
      : config_{config}, first_jobs_{std::move(jobs)} {}

  [[nodiscard]] std::string name() const override { return "aggregate"; }

  void start(Switch& core) override {
    jobs_ = std::make_unique<JobManager>(core, config_.core.bridge, config_.memory);
    for (JobConfig& job : first_jobs_) {
      job.job.adopts_epochs = config_.is_replay;
      jobs_->add(job);
    }
    if (config_.is_replay) jobs_->begin_replay();
  }

  void report(const ProgramReports& reports) const override {
    static_cast<JobsReport&>(reports.get<AggregateReport>()) = JobsReport::of(*jobs_);
  }

  void serve(RequestHandlers& handlers) override {
    serve_job_requests(handlers, config_, [this]() -> JobManager& { return *jobs_; });
  }

  [[nodiscard]] std::string user_code() const override {
    if (!jobs_) return {};
    std::string words;
    for (const auto& [id, job] : jobs_->roots()) {
      if (job.config.mitigation.policy == PolicyKind::user)
        words += fmt::format(" or job {}'s policy {}", id.value(), job.config.policy_name());
    }
    return words;
  }

 private:
  const SwitchConfig& config_;
  std::vector<JobConfig> first_jobs_;
  std::unique_ptr<JobManager> jobs_;
};

std::vector<JobConfig> read_job_tables(const Settings& file) {
  std::vector<JobConfig> jobs;
  for (const Settings& table : file.tables("job")) {
    JobConfig job = JobConfig::read(table);
    if (std::ranges::any_of(jobs,
                            [&](const JobConfig& other) { return other.job.id == job.job.id; })) {
      table.fail("id", fmt::format("an earlier job has the id {} too; give each its own",
                                   job.job.id.value()));
    }
    jobs.push_back(std::move(job));
  }

  return jobs;
}

// `place` counts the config's jobs from 1.
void describe_job(const JobConfig& each, std::size_t place, SwitchConfig& config) {
  const JobSettings& job = each.job;
  ProgramConfig& program = config.program;
  config.files.add_inputs_of(each.source);
  if (each.mitigation.policy == PolicyKind::user)
    program.user_code.push_back({UserCode::Kind::policy, each.policy_name()});
  const std::string table = fmt::format("job.{}.", place);
  append(program.defaults, table, assignments_of(each));
  append(program.defaults, table, {assignment("format", word_for(job.format, format_words))});
  program.time_to_settle = std::max(program.time_to_settle, 2 * each.mitigation.timeout);
  program.analysis.udp_ports.insert(job.udp_port);
  if (!each.is_root()) return;
  program.analysis.hints.emplace(job.id,
                                 JobHint{.root = config.core.address.value_or(SwitchAddress{}).ip,
                                         .workers = job.workers,
                                         .timeout = each.mitigation.timeout});
}

void configure_aggregate(const Settings& file, bool is_chosen, SwitchConfig& config) {
  const std::vector<JobConfig> jobs = read_job_tables(file);
  if (!is_chosen && !jobs.empty()) {
    config.warnings.emplace_back(
        "only the program `aggregate` serves jobs, so the config's jobs are idle");
  }
  if (!is_chosen) return;
  config.require_address(file, "aggregates");
  if (config.core.limits.xtxns < min_xtxn_budget) {
    file.table("chip").fail(
        "xtxn_budget", fmt::format("a switch that aggregates needs at least {}", min_xtxn_budget));
  }
  for (std::size_t place = 1; const JobConfig& job : jobs) describe_job(job, place++, config);
  config.program.has_peers = !jobs.empty();
  config.program.make = [jobs](const SwitchConfig& whole) {
    return std::make_unique<AggregateInstance>(whole, jobs);
  };
}

void refuse_job_requests(RequestHandlers& handlers, const SwitchConfig& config,
                         const std::string& running) {
  const auto refuse = [running]() -> JobManager& {
    throw InputError{
        fmt::format("this switch runs `{}`, which has no jobs; start it with --program aggregate "
                    "and an address",
                    running)};
  };
  serve_job_requests(handlers, config, refuse);
  handlers.on<ShowJobs>([refuse](const ShowJobs& request) {
    if (request.job) refuse();
    return JobsReport{};
  });
}

}  // namespace

void AggregateReport::add_counts(std::map<std::string, std::uint64_t>& counts) const {
  for (const RootReport& job : jobs) {
    for (const auto& [key, count] :
         NamedValues<std::uint64_t>{{"runs", job.runs},
                                    {"blocks", job.blocks},
                                    {"degraded_blocks", job.degraded_blocks},
                                    {"aged_blocks", job.aged_blocks},
                                    {"overflowed_blocks", job.overflowed_blocks},
                                    {"discarded_blocks", job.discarded_blocks},
                                    {"open_blocks", job.open_blocks},
                                    {"results_repeated", job.results_repeated}}) {
      counts[fmt::format("job {} {}", job.id.value(), key)] = count;
    }
  }
}

std::string AggregateReport::harmless_differences() const {
  if (std::ranges::count(jobs, ValueType::float32, &RootReport::values) == 0) return {};
  return "a sum of floats depends on the order of its terms, so this may be only rounding\n";
}

ProgramEntry aggregate_entry() {
  return {.name = "aggregate",
          .tables = {"job"},
          .chosen_by = "job",
          .configure = configure_aggregate,
          .empty_report = []() -> std::shared_ptr<ProgramReport> {
            return std::make_shared<AggregateReport>();
          },
          .serve_while_idle = refuse_job_requests};
}

}  // namespace triode

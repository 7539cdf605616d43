#include "triode/experiments/scenario/limits.hpp"

#include <unistd.h>

namespace triode {
namespace {

using Exact = std::chrono::duration<double>;

constexpr std::size_t max_live_hosts = 128;
constexpr std::size_t max_live_switches = 32;
constexpr std::size_t max_live_apps = 512;

// A sum over the jobs, which blames the job that takes it over its limit.
class Budget {
 public:
  Budget(double max, std::string_view things, std::string_view cure)
      : max_{max}, things_{things}, cure_{cure} {}

  void spend(double amount, const Settings& table, std::string_view key) {
    spent_ += amount;
    if (spent_ <= max_) return;
    table.fail(key, fmt::format("the scenario is too large: it has {:.3g} {}, and the limit is "
                                "{:.3g}; {}",
                                spent_, things_, max_, cure_));
  }

 private:
  double max_;
  std::string_view things_;
  std::string_view cure_;
  double spent_ = 0;
};

double real(std::uint64_t count) { return static_cast<double>(count); }

double seconds_of(const ScenarioJob& job) {
  return (Exact{job.start} + (Exact{job.normal_step} * job.workload.steps)).count();
}

void require_short_record(const Scenario& scenario) {
  Budget steps{5e6, "steps of all its workers", "lower `iterations`, and use more seeds"};
  for (const ScenarioJob& job : scenario.all_jobs()) {
    steps.spend(real(job.workers() * job.workload.steps), job.config.source, "iterations");
    Budget{1e8, "all-reduces in one job", "lower `iterations`"}.spend(
        real(job.workload.buckets.size() * job.workload.steps), job.config.source, "iterations");
    Budget{std::chrono::duration<double>{max_run}.count(), "seconds of normal steps",
           "lower `iterations` or `compute`"}
        .spend(seconds_of(job), job.config.source, "iterations");
  }
}

double multiplications_in(const NetworkComputing& computing, const RequestFlow& flow) {
  if (const auto* call = std::get_if<RequestFlow::OfModel>(&flow.purpose)) {
    return real(computing.models[call->index].file.model->magnitudes().size_bytes());
  }
  const auto& values =
      computing.fibre.streams[std::get<RequestFlow::OfStream>(flow.purpose).index].values;
  // At most: only a dot product has one for each input and output.
  return real(std::inner_product(values.begin() + 1, values.end(), values.begin(), std::size_t{0}));
}

// Returns the seconds until the last request's deadline.
double require_few_requests(const Scenario& scenario) {
  Budget requests{5e6, "requests", "lower `count`"};
  Budget products{1e12, "multiplications for its requests", "lower `count`"};
  double longest = 0;
  const std::vector<Settings> tables = scenario.source.tables("request");
  for (std::size_t index = 0; const RequestFlow& flow : scenario.computing.flows) {
    const Settings& table = tables[index++];
    const double seconds = (Exact{flow.start} + (Exact{flow.interval} * flow.count)).count();
    Budget{Exact{max_run}.count(), "seconds of requests", "lower `count` or `interval`"}.spend(
        seconds, table, "count");
    requests.spend(real(flow.count), table, "count");
    products.spend(real(flow.count) * multiplications_in(scenario.computing, flow), table, "count");
    longest = std::max(longest, seconds + Exact{flow.deadline}.count());
  }
  return longest;
}

}  // namespace

void require_fit_for_simulation(const Scenario& scenario, const Roles& roles) {
  scenario.require_an_end();
  require_short_record(scenario);
  Budget values{4e9, "bytes of real values", "set payload = \"lengths\""};
  Budget blocks{5e7, "blocks in all its workers' tensors",
                "set grain = \"auto\", raise `block`, or lower `size`"};
  Budget in_flight{4e6, "packets in flight", "lower `window`"};
  Budget packets{1e11, "packets to send",
                 "set grain = \"auto\", or lower `iterations`, `size` or the traffic's `rate`"};
  double longest = 0;
  for (const ScenarioJob& job : scenario.all_jobs()) {
    const Settings& table = job.config.source;
    const double workers = real(job.workers());
    if (job.payload == PayloadKind::values)
      values.spend(workers * real(job.size().bytes), table, "size");
    blocks.spend(workers * real(job.blocks()), table, "size");
    if (const auto own = roles.find(job.id()); own != roles.end())
      in_flight.spend(workers * real(std::min(job.blocks(), own->second.window)), table, "window");
    packets.spend(workers * real(job.blocks()) * job.workload.steps, table, "iterations");
    longest = std::max(longest, seconds_of(job));
  }
  longest = std::max(longest, require_few_requests(scenario));
  if (scenario.duration) longest = Exact{*scenario.duration}.count();
  const std::vector<Settings> tables = scenario.source.tables("traffic");
  for (std::size_t i = 0; i < scenario.traffic.size(); ++i) {
    const Traffic& traffic = scenario.traffic[i];
    const double seconds = std::min(longest, Exact{traffic.stop.value_or(max_run)}.count());
    packets.spend(seconds * real(traffic.rate.bits_per_second) / real(8 * traffic.packet),
                  tables[i], "rate");
  }
}

void require_fit_for_lab(const Scenario& scenario) {
  require_short_record(scenario);
  const Topology& topology = scenario.topology();
  const std::string_view cure = "use `triode sim`";
  if (!scenario.computing.fibre.streams.empty()) {
    scenario.source.fail("request",
                         "transponders and servers are only simulated; use `triode sim`");
  }
  if (!scenario.computing.models.empty() && !scenario.jobs.empty()) {
    scenario.source.fail("model", "a lab has either jobs or models; for both, use `triode sim`");
  }
  Budget{max_live_hosts, "hosts", cure}.spend(real(topology.hosts().size()), scenario.source,
                                              "topology");
  Budget{max_live_switches, "switches", cure}.spend(real(topology.switches().size()),
                                                    scenario.source, "topology");
  const auto memory = static_cast<double>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  Budget processes{max_live_apps, "apps and flows of traffic, each a process", cure};
  processes.spend(real(2 * scenario.traffic.size()), scenario.source, "traffic");
  processes.spend(real(scenario.computing.flows.size()), scenario.source, "request");
  for (const ScenarioApp& app : scenario.apps)
    processes.spend(real(app.hosts.size()), scenario.source, "app");
  Budget workers{max_live_hosts, "workers", cure};
  Budget values{memory / 2, "bytes of tensors", "that is half of this machine's memory"};
  for (const ScenarioJob& job : scenario.all_jobs()) {
    workers.spend(real(job.workers()), job.config.source, "workers");
    values.spend(real(job.workers() * job.size().bytes), job.config.source, "size");
  }
}

}  // namespace triode

#include "triode/experiments/apps/placed_apps.hpp"

#include "triode/experiments/apps/collective_setup.hpp"
#include "triode/experiments/apps/request_app.hpp"
#include "triode/experiments/apps/restarting_worker_app.hpp"
#include "triode/experiments/apps/traffic_apps.hpp"
#include "triode/experiments/collectives/switch_collective.hpp"

namespace triode {
namespace {

// So that these draws have nothing in common with any others.
constexpr std::uint64_t key_of_apps = 0x6170'7073;

PlacedApp& place(std::vector<PlacedApp>& apps, const Scenario& scenario, std::string name,
                 NodeId host) {
  const Topology& topology = scenario.topology();
  PlacedApp& app = apps.emplace_back(PlacedApp{.name = std::move(name), .host = host});
  const Ipv4Address address = topology.address(host).ip;
  app.setup.info = {
      .name = topology.name(host), .address = address, .peers = {address}, .mtu = scenario.mtu};
  app.setup.address_of = [&topology](std::string_view node) {
    const bool is_address = !node.empty() && std::isdigit(static_cast<unsigned char>(node[0])) != 0;
    return is_address ? Ipv4Address::parse(node) : topology.address(topology.named(node)).ip;
  };
  app.setup.duration = scenario.duration;
  return app;
}

SwitchCollective::Setup switch_collective_for(const WorkerTask& task, Ipv4Address root,
                                              std::uint64_t nonce) {
  const ScenarioJob& job = task.job;
  SwitchCollective::Setup setup{.worker = {.root = root,
                                           .udp_port = job.config.job.udp_port,
                                           .job = job.id(),
                                           .rank = task.rank,
                                           .nonce = nonce,
                                           .early_results = job.early_results,
                                           .deadline = job.deadline},
                                .has_values = task.has_values()};
  if (task.simulated && job.shares_work()) {
    TicketCheck& check = task.simulated->tickets;
    setup.on_sent = [&check](const Message& sent) { check.on_sent(sent); };
    setup.on_result = [&check](const Message& result) { check.on_result(result); };
  } else if (task.simulated) {
    setup.on_sent = [&check = task.simulated->check](const Message& sent) { check.on_sent(sent); };
  } else {
    setup.worker.timer_slack = live_timer_slack;
  }
  return setup;
}

// A job that has no root uses no switch.
void add_workers(std::vector<PlacedApp>& apps, const Scenario& scenario, const ScenarioJob& job,
                 std::optional<Ipv4Address> root, Venue venue) {
  const auto simulated = venue == Venue::simulation ? std::make_shared<SimulatedJob>(job) : nullptr;
  for (std::size_t rank = 0; rank < job.workers(); ++rank) {
    const WorkerTask task{job, Rank{rank}, simulated};
    const std::uint64_t nonce = KeyedRng{scenario.seed, apps.size(), rank}.next() | 1U;
    PlacedApp& app = place(apps, scenario, fmt::format("rank {} of job {}", rank, job.id().value()),
                           job.hosts[rank]);
    app.make = [=, &scenario](Host& host, AppOutcome& outcome) -> std::unique_ptr<App> {
      if (root && job.shares_work()) {
        return std::make_unique<RestartingWorkerApp>(
            host, task, switch_collective_for(task, *root, nonce), outcome.rank.emplace());
      }
      if (root) {
        return std::make_unique<WorkerApp<SwitchCollective>>(
            host, task, switch_collective_for(task, *root, nonce), outcome.rank.emplace());
      }
      return std::make_unique<WorkerApp<HostCollective>>(
          host, task, host_collective_for(scenario, task), outcome.rank.emplace());
    };
    app.add_outcome = [&job, simulated](AppOutcome own, ScenarioOutcome& all) {
      JobOutcome& of_job = all.jobs[job.id()];
      RankOutcome& of_rank = of_job.ranks.emplace_back(std::move(own.rank).value_or(RankOutcome{}));
      if (own.fault) of_rank.failure = own.fault;
      of_job.window = std::max(of_job.window, of_rank.window);
      if (simulated) of_job.violation = simulated->violation();
    };
  }
}

void add_traffic(std::vector<PlacedApp>& apps, const Scenario& scenario, std::size_t flow) {
  const std::string name = fmt::format("[[traffic]] {}", flow + 1);
  const auto packets_in = [](AppOutcome& own) {
    return own.measures.counts[std::string{packets_measure}];
  };
  PlacedApp& sender = place(apps, scenario, name, scenario.traffic[flow].from);
  sender.is_background = true;
  sender.make = [&scenario, flow](Host& /*host*/, AppOutcome& /*outcome*/) {
    return std::make_unique<TrafficSender>(scenario, flow);
  };
  sender.add_outcome = [=](AppOutcome own, ScenarioOutcome& all) {
    all.traffic.push_back({.sent = packets_in(own)});
  };

  PlacedApp& receiver = place(apps, scenario, name, scenario.traffic[flow].to);
  receiver.is_background = true;
  receiver.make = [flow](Host& host, AppOutcome& /*outcome*/) {
    return std::make_unique<TrafficReceiver>(host, flow);
  };
  receiver.add_outcome = [=](AppOutcome own, ScenarioOutcome& all) {
    all.traffic.back().received = packets_in(own);
  };
}

void add_requests(std::vector<PlacedApp>& apps, const Scenario& scenario, std::size_t flow) {
  const RequestFlow& requests = scenario.computing.flows[flow];
  for (const NodeId node : std::set{requests.from, requests.receiver()}) {
    PlacedApp& app = place(apps, scenario, fmt::format("[[request]] {}", flow + 1), node);
    app.make = [&scenario, flow, node](Host& host, AppOutcome& outcome) {
      return std::make_unique<RequestApp>(host, scenario, flow, node, outcome.requests.emplace());
    };
    app.add_outcome = [&requests, node](AppOutcome own, ScenarioOutcome& all) {
      if (node == requests.receiver())
        all.requests.push_back(std::move(own.requests).value_or(RequestOutcome{}));
    };
  }
}

// Long enough for an answer to cross the network's slowest links, and to come back.
Duration idle_limit(const Scenario& scenario) {
  constexpr int hops = 16;
  Duration longest{};
  for (const LinkSettings& link : scenario.topology().cables())
    longest = std::max(longest, link.delay + link.jitter);
  Duration latest_start{};
  for (const ScenarioApp& app : scenario.apps) latest_start = std::max(latest_start, app.start);
  return AppBudget::default_idle +
         std::chrono::floor<std::chrono::seconds>(latest_start + (hops * longest));
}

void add_user_app(std::vector<PlacedApp>& apps, const Scenario& scenario, std::size_t table) {
  const ScenarioApp& given = scenario.apps[table];
  std::vector<Ipv4Address> peers;
  peers.reserve(given.hosts.size());
  for (const NodeId host : given.hosts) peers.push_back(scenario.topology().address(host).ip);
  AppBudget budget{.events = given.budget};
  if (!given.is_background && !scenario.duration) budget.idle = idle_limit(scenario);

  for (std::size_t index = 0; index < peers.size(); ++index) {
    PlacedApp& app = place(apps, scenario, given.name, given.hosts[index]);
    app.is_background = given.is_background;
    app.is_users = true;
    app.setup.info.peers = peers;
    app.setup.info.index = index;
    app.setup.random = random_for_app(scenario.seed, table, index);
    app.setup.budget = budget;
    app.setup.start = given.start;
    app.make = [&given](Host& host, AppOutcome& /*outcome*/) {
      return given.library->make(given.entry, host, given.options);
    };
    app.add_outcome = [table](AppOutcome own, ScenarioOutcome& all) {
      all.apps.resize(table + 1);
      all.apps.back().push_back(std::move(own));
    };
  }
}

}  // namespace

std::string PlacedApp::description() const {
  return fmt::format("{} on {}", is_users ? fmt::format("the app '{}'", name) : name,
                     setup.info.name);
}

KeyedRng random_for_app(std::uint64_t seed, std::size_t table, std::size_t index) {
  return KeyedRng{seed, key_of_apps, table, index};
}

RunningApp::RunningApp(const PlacedApp& its_placed, Clock& clock, AppSocket& socket,
                       std::function<void()> on_change)
    : placed{its_placed}, runner{clock, socket, placed.setup, std::move(on_change)} {}

void RunningApp::load() try {
  runner.load([this](Host& host) { return placed.make(host, outcome); });
} catch (const InputError& error) {
  throw InputError{placed.blame(error.what())};
}

AppOutcome RunningApp::stop() {
  runner.stop();
  outcome.measures = MeasuresRecord::of(runner.measures());
  outcome.finished = runner.finished();
  outcome.fault = runner.fault();
  return std::move(outcome);
}

std::vector<Ipv4Address> root_addresses(const Scenario& scenario, const Roles& roles) {
  std::vector<Ipv4Address> roots;
  roots.reserve(scenario.jobs.size());
  for (const ScenarioJob& job : scenario.jobs)
    roots.push_back(scenario.topology().address(roles.at(job.id()).root()).ip);
  return roots;
}

std::vector<PlacedApp> user_apps_of(const Scenario& scenario) {
  std::vector<PlacedApp> apps;
  for (std::size_t i = 0; i < scenario.apps.size(); ++i) add_user_app(apps, scenario, i);
  return apps;
}

std::vector<PlacedApp> apps_of(const Scenario& scenario, std::span<const Ipv4Address> roots,
                               Venue venue) {
  std::vector<PlacedApp> apps;
  for (std::size_t i = 0; i < roots.size(); ++i)
    add_workers(apps, scenario, scenario.jobs.at(i), roots[i], venue);
  for (const ScenarioJob& job : scenario.host_jobs)
    add_workers(apps, scenario, job, std::nullopt, venue);
  for (std::size_t i = 0; i < scenario.traffic.size(); ++i) add_traffic(apps, scenario, i);
  for (std::size_t i = 0; i < scenario.computing.flows.size(); ++i) add_requests(apps, scenario, i);
  for (std::size_t i = 0; i < scenario.apps.size(); ++i) add_user_app(apps, scenario, i);
  return apps;
}

ScenarioOutcome gather_outcomes(std::span<const PlacedApp> apps, std::vector<AppOutcome> outcomes) {
  ScenarioOutcome all;
  for (std::size_t i = 0; i < apps.size(); ++i) {
    AppOutcome& own = outcomes.at(i);
    if (own.fault && !all.fault) all.fault = apps[i].blame(*own.fault);
    apps[i].add_outcome(std::move(own), all);
  }
  return all;
}

}  // namespace triode

#include "triode/experiments/scenario/scenario.hpp"

#include "triode/experiments/scenario/app_reader.hpp"
#include "triode/experiments/scenario/event_reader.hpp"
#include "triode/experiments/scenario/job_reader.hpp"
#include "triode/experiments/scenario/limits.hpp"
#include "triode/experiments/scenario/program_reader.hpp"
#include "triode/experiments/scenario/request_reader.hpp"
#include "triode/experiments/scenario/topology_reader.hpp"
#include "triode/node/config/chip_config.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t default_mtu = 1500;
constexpr std::size_t udp_headers = Ipv4View::min_size + UdpView::size;

std::size_t packet_size_of(const ScenarioJob& job) {
  return udp_headers + (job.collective == Collective::in_switch
                            ? datagram_size(Format::full, job.block())
                            : ReliableStreams::header_size + (job.block() * bytes_per_value));
}

Traffic read_traffic(const Settings& table, const Scenario& scenario) {
  table.allow_only({"from", "to", "rate", "packet", "pattern", "start", "stop"});
  table.require({"from", "to", "rate"});
  const auto host = [&](std::string_view key) {
    return read_free_host(table, key, scenario).value_or(NodeId{});
  };
  const Traffic traffic{
      .from = host("from"),
      .to = host("to"),
      .rate = table.rate("rate", {BitRate{0}, rate_range.max}).value_or(BitRate{}),
      .packet = table.size("packet", {ByteSize{64}, ByteSize{scenario.mtu}})
                    .value_or(ByteSize{std::min(default_mtu, scenario.mtu)})
                    .bytes,
      .is_poisson = table.choice("pattern", arrival_words).value_or(false),
      .start = table.duration("start", {0s, max_run}).value_or(0s),
      .stop = table.duration("stop", {0s, max_run})};
  if (traffic.stop && *traffic.stop < traffic.start)
    table.fail("stop", "give a time after `start`");
  const Topology& topology = scenario.topology();
  if (scenario.network.hops(traffic.from, traffic.to).value_or(0) == 0) {
    table.fail("to", fmt::format("there is no way through a switch from '{}' to '{}'",
                                 topology.name(traffic.from), topology.name(traffic.to)));
  }
  if (traffic.rate > topology.cables()[topology.link_ends(traffic.from).front().cable].rate) {
    table.fail("rate", fmt::format("that is more than the link of '{}' carries",
                                   topology.name(traffic.from)));
  }
  return traffic;
}

std::optional<std::size_t> read_grain(const Settings& file) {
  if (file.text("grain") == "auto") return std::nullopt;
  try {
    return parse_number<std::uint64_t>(file.text("grain").value_or("1"), {1, max_grain});
  } catch (const InputError& error) {
    file.fail("grain", fmt::format("{}; or give \"auto\"", error.what()));
  }
}

// A sweep's run is named by a digest, and lies beside its report or the sweep's lock.
bool is_run_of_a_sweep(std::filesystem::path path) {
  const std::string name = path.stem().string();
  std::error_code absent;
  return name.size() == 16 && name.find_first_not_of("0123456789abcdef") == std::string::npos &&
         (std::filesystem::exists(path.replace_extension(".json"), absent) ||
          std::filesystem::exists(path.replace_filename("triode.lock"), absent));
}

Assignments settings_in_use(const Scenario& scenario) {
  Assignments all = assignments_of(read_chip(scenario.source));
  for (const ScenarioJob& job : scenario.all_jobs()) {
    const std::string table = fmt::format("job.{}.", job.place + 1);
    append(all, table, assignments_of(job.config));
    append(all, table,
           {fmt::format("block={}", job.block()), fmt::format("iterations={}", job.workload.steps),
            fmt::format("payload={}", word_for(job.payload, payload_words)),
            fmt::format("early_results={}", job.early_results.bytes)});
  }
  return all;
}

}  // namespace

std::uint64_t ScenarioJob::blocks() const {
  std::uint64_t all = 0;
  for (const Bucket& bucket : workload.buckets) all += blocks_in(bucket.length, block());
  return all;
}

std::chrono::duration<double> ScenarioJob::time_of_packet(BitRate rate) const {
  return std::chrono::duration<double>{static_cast<double>(8 * wire_size().bytes) /
                                       static_cast<double>(rate.bits_per_second)};
}

PathBounds PathBounds::of(const Scenario& scenario, const ScenarioJob& job,
                          std::span<const NodeId> ends) {
  const Topology& topology = scenario.topology();
  PathBounds bounds{.slowest = rate_range.max};
  for (const NodeId host : job.hosts) {
    // Between workers, the first and the last stand for all: every pair would take too long.
    for (const NodeId end : {ends.front(), ends.back()}) {
      PathBounds path{.slowest = bounds.slowest};
      for (NodeId node = host; const auto port = scenario.network.port_toward(node, end);) {
        const Topology::LinkEnd& next = topology.link_end(node, *port);
        const LinkSettings& link = topology.cables()[next.cable];
        path = {path.hops + 1, path.delay + link.delay + link.jitter,
                std::min(path.slowest, link.rate.value_or(path.slowest))};
        node = next.peer;
      }
      bounds = {std::max(bounds.hops, path.hops), std::max(bounds.delay, path.delay), path.slowest};
    }
  }
  return bounds;
}

ByteSize ScenarioJob::wire_size() const {
  return {size_on_the_wire(EthernetView::untagged_size + packet_size_of(*this))};
}

std::chrono::duration<double> ScenarioJob::time_to_send(BitRate rate, double tensors) const {
  const std::uint64_t overhead = wire_size().bytes - (block() * bytes_per_value);
  const auto bits = static_cast<double>(8 * (size().bytes + (blocks() * overhead)));
  return std::chrono::duration<double>{tensors * bits / static_cast<double>(rate.bits_per_second)};
}

Scenario Scenario::load(const std::filesystem::path& path, std::span<const std::string> overrides) {
  return read(settings_in(path, overrides));
}

Settings Scenario::settings_in(const std::filesystem::path& path,
                               std::span<const std::string> overrides) {
  const Settings file = Settings::load(SettingsText::read(path), overrides);
  return is_run_of_a_sweep(path)
             ? with_defaults(file, Assignments{std::string{first_default_policy},
                                               std::string{first_congestion_control}})
             : file;
}

Scenario Scenario::read(const Settings& file) {
  check_version(file, version);
  if (file.has("switch")) {
    file.fail("switch", "this looks like a switch's config, for `triode run`; give a scenario");
  }
  file.allow_only({"version",  "seed",      "iterations",  "topology", "node",    "link",
                   "job",      "traffic",   "chip",        "plan",     "planner", "lightning",
                   "model",    "operation", "transponder", "server",   "request", "app",
                   "duration", "grain",     "event"});
  const bool has_content =
      std::ranges::any_of(std::array{"job", "app", "request", "model", "traffic"},
                          [&](auto key) { return !file.tables(key).empty(); });
  if (!has_content && !file.has("duration") && !file.has("topology") && !file.has("node"))
    file.fail("job", "a scenario needs a [[job]], an [[app]] or a [[request]]; add one");
  read_chip(file);

  std::vector<std::string> warnings;
  const std::size_t for_jobs = hosts_wanted_by_jobs(file);
  const std::size_t hosts = for_jobs + hosts_wanted_by_apps(file);
  Topology topology =
      read_topology(file, for_jobs > 0 ? hosts : std::max<std::size_t>(hosts, 2), warnings);
  std::vector<PlacedModel> models = read_placed_models(file, topology);
  std::map<NodeId, NodeProgram> programs = read_programs(file, models, topology);
  const std::uint64_t seed = file.count("seed", {0, max_seed}).value_or(1);
  const auto duration = file.duration("duration", {1us, max_run});
  Scenario scenario{.source = file,
                    .seed = seed,
                    .network = Network{std::move(topology)},
                    .programs = std::move(programs),
                    .duration = duration,
                    .computing = {.models = std::move(models)},
                    .warnings = std::move(warnings)};
  scenario.planner = PlannerSettings::read(file, scenario.topology());
  const auto mtu = file.table("topology").count("mtu", mtu_range);
  scenario.grain = read_grain(file);
  read_jobs(scenario, mtu);
  read_requests(scenario);
  const std::size_t needed = max_packet_of(scenario.computing);
  if (mtu.value_or(needed) < needed) {
    file.table("topology")
        .fail("mtu", fmt::format("the requests, or their results, need {}", needed));
  }
  scenario.mtu = mtu.value_or(std::max(default_mtu, needed));
  for (const ScenarioJob& job : scenario.all_jobs()) {
    scenario.mtu = std::max(scenario.mtu, packet_size_of(job));
  }
  for (const Settings& table : file.tables("traffic")) {
    scenario.traffic.push_back(read_traffic(table, scenario));
  }
  read_apps(scenario);
  scenario.events = read_events(scenario);
  read_deadlines(scenario);
  return scenario;
}

std::vector<std::reference_wrapper<const ScenarioJob>> Scenario::all_jobs() const {
  std::vector<std::reference_wrapper<const ScenarioJob>> all{jobs.begin(), jobs.end()};
  all.insert(all.end(), host_jobs.begin(), host_jobs.end());
  std::ranges::sort(all, {}, &ScenarioJob::place);
  return all;
}

const ScenarioJob& Scenario::job(JobId id) const {
  for (const ScenarioJob& each : all_jobs()) {
    if (each.id() == id) return each;
  }
  throw InputError{fmt::format("the scenario has no job {}", id.value())};
}

void Scenario::require_a_job(std::string_view cure) const {
  if (!jobs.empty()) return;
  source.fail("job", host_jobs.empty() ? fmt::format("this command needs a [[job]]; {}", cure)
                                       : "this command needs a job whose `collective` is `switch`");
}

void Scenario::require_an_end() const {
  if (duration || !all_jobs().empty() || !computing.flows.empty() ||
      !std::ranges::all_of(apps, &ScenarioApp::is_background)) {
    return;
  }
  source.fail(
      "duration",
      "this scenario could never end; give it a `duration`, or add a [[job]], a [[request]], "
      "or an [[app]] that finishes and is not in the `background`");
}

bool Scenario::has_firmware(NodeId node) const {
  if (topology().node(node).is_switch) return !topology().link_ends(node).empty();
  return std::ranges::count(jobs, node, &ScenarioJob::server) > 0;
}

bool Scenario::has_user_program() const {
  return std::ranges::any_of(programs,
                             [](const auto& each) { return each.second.file.has_value(); });
}

std::size_t Scenario::max_hops() const {
  constexpr std::size_t more_than_any_fabric = 16;
  return std::min(topology().cables().size(), more_than_any_fabric);
}

bool Scenario::has_user_code() const {
  return has_user_program() || !apps.empty() || std::ranges::any_of(jobs, [](const auto& job) {
           return job.config.mitigation.policy == PolicyKind::user;
         });
}

std::optional<NodeId> read_free_host(const Settings& table, std::string_view key,
                                     const Scenario& scenario) {
  const auto host = read_host(table, key, scenario.topology());
  if (!host) return std::nullopt;
  if (std::ranges::count(scenario.jobs, host, &ScenarioJob::server) > 0) {
    table.fail(key, "a job's server does nothing else; use another host");
  }
  if (scenario.topology().link_ends(*host).empty()) {
    table.fail(key, fmt::format("'{}' has no link", scenario.topology().name(*host)));
  }
  return host;
}

std::string Scenario::to_toml(const Locate& locate) const {
  const std::array stamps{fmt::format("version={}", version), fmt::format("seed={}", seed)};
  return triode::to_toml(
      relocated(with_defaults(source.with(stamps), settings_in_use(*this)), locate));
}

SettingNode relocated(const Settings& table, const Scenario::Locate& locate) {
  return table.tree([&](const SettingNode& value, const std::filesystem::path& file) {
    const bool names_a_file =
        value.key == "path" || value.key == "workload" ||
        ((value.key == "policy" || value.key == "plan" || value.key == "program") &&
         looks_like_a_path(value.text));
    // Options may have such keys too, with a meaning of their own.
    return names_a_file && std::filesystem::is_regular_file(file) ? std::optional{locate(file)}
                                                                  : std::nullopt;
  });
}

std::filesystem::path absolute_path(const std::filesystem::path& file) {
  return std::filesystem::absolute(file);
}

}  // namespace triode

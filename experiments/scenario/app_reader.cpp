#include "triode/experiments/scenario/app_reader.hpp"

#include "triode/experiments/scenario/limits.hpp"
#include "triode/experiments/scenario/topology_reader.hpp"
#include "triode/host/app_runner.hpp"

namespace triode {
namespace {

constexpr std::size_t max_app_tables = 256;
constexpr std::size_t max_hosts_of_app = 16'384;

// If `hosts` is a number, and not a list of names or "all".
std::optional<std::size_t> host_count_in(const Settings& table) {
  table.require({"hosts", "program"});
  const std::vector<std::string> words = table.list("hosts");
  if (words.empty()) table.fail("hosts", "give a list of hosts, a number of them, or \"all\"");
  if (words.size() > 1 || std::isalpha(static_cast<unsigned char>(words[0][0])) != 0)
    return std::nullopt;
  return table.blaming(
      "hosts", [&] { return parse_number<std::uint64_t>(words[0], {1, max_hosts_of_app}); });
}

bool wants_all_hosts(const Settings& table) {
  return table.list("hosts") == std::vector<std::string>{"all"};
}

// Those that have a link, and are no job's server.
std::vector<NodeId> hosts_for_apps(const Scenario& scenario) {
  std::vector<NodeId> hosts = scenario.topology().hosts();
  std::erase_if(hosts, [&](NodeId host) {
    return scenario.topology().link_ends(host).empty() ||
           std::ranges::count(scenario.jobs, host, &ScenarioJob::server) > 0;
  });
  return hosts;
}

std::vector<NodeId> named_hosts(const Settings& table, const Scenario& scenario) {
  std::vector<NodeId> usable = hosts_for_apps(scenario);
  if (wants_all_hosts(table)) {
    if (usable.empty()) table.fail("hosts", "the network has no host with a link; add one");
    return usable;
  }
  std::set<NodeId> seen;
  return table.parsed_list("hosts", [&](std::string_view name) {
    const NodeId host = host_named(scenario.topology(), name);
    if (std::ranges::count(usable, host) == 0)
      throw InputError{fmt::format("'{}' has no link, or is a job's server", name)};
    if (!seen.insert(host).second) throw InputError{fmt::format("'{}' is there twice", name)};
    return host;
  });
}

// An app that gives a number takes hosts that no job has, and that no other app has or names.
void place_apps(std::span<const Settings> tables, Scenario& scenario) {
  std::vector<NodeId> free = hosts_for_apps(scenario);
  const auto take = [&](const std::vector<NodeId>& hosts) {
    std::erase_if(free, [&](NodeId host) { return std::ranges::count(hosts, host) > 0; });
  };
  for (const ScenarioJob& job : scenario.all_jobs()) take(job.hosts);
  for (std::size_t i = 0; i < tables.size(); ++i) {
    if (host_count_in(tables[i])) continue;
    scenario.apps[i].hosts = named_hosts(tables[i], scenario);
    if (!wants_all_hosts(tables[i])) take(scenario.apps[i].hosts);
  }
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const auto count = host_count_in(tables[i]);
    if (!count) continue;
    if (*count > free.size()) {
      tables[i].fail("hosts",
                     fmt::format("only {} hosts are free; add hosts, or list by name those "
                                 "to be shared",
                                 free.size()));
    }
    scenario.apps[i].hosts.assign(free.begin(), free.begin() + static_cast<std::ptrdiff_t>(*count));
    take(scenario.apps[i].hosts);
  }
}

std::string name_of_app(const Settings& table, const std::string& entry, const Scenario& scenario) {
  const auto is_taken = [&](const std::string& name) {
    return std::ranges::count(scenario.apps, name, &ScenarioApp::name) > 0;
  };
  if (const auto given = table.parsed("name", parse_name)) {
    if (is_taken(*given)) table.fail("name", "an earlier [[app]] has this name too");
    return *given;
  }
  std::string name = entry;
  for (int number = 2; is_taken(name); ++number) name = fmt::format("{}-{}", entry, number);
  return name;
}

ScenarioApp read_app(const Settings& table, const Scenario& scenario) {
  ScenarioApp app{.name = {},
                  .program = table.text("program").value_or(""),
                  .library = {},
                  .entry = {},
                  .options = table.table("options")};
  if (!looks_like_a_path(app.program))
    table.fail("program", "give a file, such as ./mine.cpp or ./mine.so");
  const auto file = table.path("program").value_or("");
  app.library = table.blaming("program", [&] { return std::make_shared<AppLibrary>(file); });
  const auto wanted = table.text("entry");
  app.entry = table.blaming("entry", [&] { return app.library->choose(wanted); });
  app.name = name_of_app(table, app.entry, scenario);
  app.start = table.duration("start", {Duration{}, max_run}).value_or(Duration{});
  if (scenario.duration && app.start >= *scenario.duration)
    table.fail("start", "give a time before the scenario's `duration`");
  app.is_background = table.flag("background").value_or(false);
  app.budget = table.count("budget", {1, max_seed}).value_or(AppBudget::default_events);
  return app;
}

}  // namespace

std::size_t hosts_wanted_by_apps(const Settings& file) {
  std::size_t counted = 0;
  std::set<std::string> named;
  for (const Settings& table : file.tables("app")) {
    table.allow_only(
        {"hosts", "program", "entry", "name", "options", "start", "background", "budget"});
    if (const auto count = host_count_in(table)) {
      counted += *count;
    } else if (!wants_all_hosts(table)) {
      for (const std::string& name : table.list("hosts")) named.insert(name);
    }
  }
  return counted + named.size();
}

void read_apps(Scenario& scenario) {
  const std::vector<Settings> tables = scenario.source.tables("app");
  if (tables.size() > max_app_tables)
    scenario.source.fail("app", fmt::format("a scenario has at most {} of these", max_app_tables));
  for (const Settings& table : tables) scenario.apps.push_back(read_app(table, scenario));
  place_apps(tables, scenario);
}

}  // namespace triode

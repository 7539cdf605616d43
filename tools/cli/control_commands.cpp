// `triode ctl` and its subcommands.

#include <iterator>
#include <thread>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/node/config/port_spec.hpp"
#include "triode/node/live/capture_port.hpp"
#include "triode/node/loader/build_cache.hpp"
#include "triode/node/switch/switch_requests.hpp"
#include "triode/tools/cli/commands.hpp"
#include "triode/tools/cli/tables/tables.hpp"
#include "triode/tools/cli/watch.hpp"

namespace triode {
namespace {

struct ControlArguments {
  std::vector<std::string> sockets;
  std::optional<std::uint32_t> job;
  std::uint32_t port = 0;
  std::optional<std::string> table;
  std::vector<std::string> settings;
  std::string key;
  std::vector<std::string> value;  // its words
  std::string text;                // a file, a port's spec, or a frame
  // For `watch`.
  std::string interval = "1s";
  std::optional<std::uint64_t> count;
  // For `apply`.
  std::string plan;
  std::optional<std::string> patience;
  std::optional<std::string> wait;
  bool removes_jobs = false;
};

template <class Request>
auto ask(const ControlArguments& arguments, const Request& request) {
  if (arguments.sockets.size() > 1) throw InputError{"-s: only `apply` takes more than one socket"};
  return ask_switch(arguments.sockets.front(), request);
}

ShowJobs jobs_named_by(const ControlArguments& arguments) {
  return arguments.job ? ShowJobs{JobId{*arguments.job}} : ShowJobs{};
}

int counters_command(const ControlArguments& arguments, Output output) {
  return print(ask(arguments, ShowCounters{}), output, counters_table);
}

// A table comes page by page, and so not from one instant.
int tables_command(const ControlArguments& arguments, Output output) {
  if (!arguments.table) return print(ask(arguments, ShowTables{}), output, tables_table);
  TablePage whole = ask(arguments, ShowTable{*arguments.table});
  while (whole.next) {
    TablePage page = ask(arguments, ShowTable{*arguments.table, *whole.next});
    std::ranges::move(page.entries, std::back_inserter(whole.entries));
    whole.next = page.next;
  }
  return print(whole, output, entries_table);
}

int jobs_command(const ControlArguments& arguments, Output output) {
  return print(ask(arguments, jobs_named_by(arguments)), output, jobs_table);
}

int health_command(const ControlArguments& arguments, Output output) {
  return print(ask(arguments, jobs_named_by(arguments)), output, health_table);
}

// The switch would forward nothing for as long as it took to compile the policy itself.
void build_any_policy(const ControlArguments& arguments) {
  constexpr std::string_view key = "policy=";
  for (const std::string& setting : arguments.settings) {
    if (setting.starts_with(key) && is_source(setting.substr(key.size())))
      CachedBuild::of(setting.substr(key.size()));
  }
}

int add_job_command(const ControlArguments& arguments, Output output) {
  build_any_policy(arguments);
  return print(ask(arguments, AddJob{arguments.settings}), output, job_change_table);
}

int change_job_command(const ControlArguments& arguments, Output output) {
  build_any_policy(arguments);
  const ChangeJob request{JobId{arguments.job.value_or(0)}, arguments.settings};
  return print(ask(arguments, request), output, job_change_table);
}

int remove_job_command(const ControlArguments& arguments, Output output) {
  return print(ask(arguments, RemoveJob{JobId{arguments.job.value_or(0)}}), output,
               job_change_table);
}

std::string port_change_table(const PortChange& port) {
  return fmt::format(
      "port {} is {}: {}, delay {:g} ms, loss {:g}%\n", port.port.value(), port.up ? "up" : "down",
      port.rate_bps ? fmt::format("rate {:g} Mbit/s", static_cast<double>(*port.rate_bps) / 1e6)
                    : "no limit on its rate",
      port.delay_ms, 100 * port.loss);
}

int set_port_command(const ControlArguments& arguments, Output output) {
  return print(ask(arguments, SetPort{Port{arguments.port}, arguments.settings}), output,
               port_change_table);
}

std::string changes_table(const TableChanges& changes) {
  return fmt::format("{} command{} carried out\n", changes.done, changes.done == 1 ? "" : "s");
}

template <TableVerb verb>
int table_command(const ControlArguments& arguments, Output output) {
  const TableCommand command{verb, arguments.table.value_or(""), arguments.key,
                             fmt::format("{}", fmt::join(arguments.value, " "))};
  const TableChanges changes = ask(arguments, ChangeTables{{command}});
  if (changes.refused) throw InputError{*changes.refused};
  return print(changes, output, changes_table);
}

int load_command(const ControlArguments& arguments, Output output) {
  const auto send = [&](const ChangeTables& request) { return ask(arguments, request); };
  return print(CommandFile{arguments.text}.send(send), output, changes_table);
}

// The switch may have another working folder.
std::string with_absolute_capture(const std::string& source) {
  if (!source.starts_with(Playback::prefix)) return source;
  return std::string{Playback::prefix} +
         (std::filesystem::current_path() / source.substr(Playback::prefix.size())).string();
}

// The switch opens an interface in the background, so that its other ports do not wait.
int add_port_command(const ControlArguments& arguments, Output output) {
  using namespace std::chrono_literals;
  const PortSpec spec = PortSpec::parse(arguments.text);
  AddedPort added = ask(arguments, AddPort{spec.port, with_absolute_capture(spec.source)});
  for (int tries = 0; added.is_opening && tries < 1000; ++tries) {
    std::this_thread::sleep_for(5ms);
    const std::vector<PortReport> ports = ask(arguments, ShowCounters{}).ports;
    const auto own = std::ranges::find(ports, spec.port, &PortReport::port);
    added.is_opening = own != ports.end() && !own->io;
  }
  if (added.is_opening)
    throw RunError{
        "the port is added, but its interface has not opened; the switch's log says why"};
  return print(added, output, [](const AddedPort& each) {
    return fmt::format("port {} added\n", each.port.value());
  });
}

int remove_port_command(const ControlArguments& arguments, Output output) {
  return print(
      ask(arguments, RemovePort{Port{arguments.port}}), output,
      [&](Acknowledgement /*done*/) { return fmt::format("port {} removed\n", arguments.port); });
}

int watch_command(const ControlArguments& arguments, Output output) {
  const Duration interval = parse_flag("--interval", arguments.interval, parse_duration);
  if (interval < std::chrono::milliseconds{10} || interval > std::chrono::hours{24})
    throw InputError{"--interval: give 10ms to 24h"};
  if (arguments.sockets.size() > 1) throw InputError{"-s: only `apply` takes more than one socket"};
  return watch_switch(arguments.sockets.front(), interval, arguments.count, output);
}

int restart_command(const ControlArguments& arguments, Output output) {
  return print(ask(arguments, RestartProgram{}), output,
               [](Acknowledgement /*done*/) { return std::string{"the program is restarting\n"}; });
}

int apply_command(const ControlArguments& arguments, Output output) {
  ApplyOptions options{.plan = arguments.plan,
                       .sockets = {arguments.sockets.begin(), arguments.sockets.end()},
                       .removes_jobs = arguments.removes_jobs,
                       .tell_lab = PersistentLab::note_new_roles};
  if (arguments.patience)
    options.patience = parse_flag("--patience", *arguments.patience, parse_duration);
  if (arguments.wait) options.wait = parse_flag("--wait", *arguments.wait, parse_duration);
  if (options.patience < std::chrono::milliseconds{10} ||
      std::max(options.patience, options.wait) > std::chrono::hours{24}) {
    throw InputError{"give a --patience of 10ms or more, and no time above 24h"};
  }
  return print_with_warnings(apply_plan(options), output, apply_table);
}

}  // namespace

void add_ctl_command(CLI::App& app, Commands& commands) {
  auto& arguments = commands.make_arguments<ControlArguments>();
  CLI::App& control =
      Commands::add(app, "ctl", "Watch a running switch, and change its tables, jobs and ports",
                    "triode ctl -s switch.sock counters");
  control.require_subcommand(1);
  control
      .add_option("-s,--control", arguments.sockets,
                  "The path that `triode run --control` was given; for `apply`, each switch's, or "
                  "their folder")
      ->allow_extra_args(false)
      ->option_text("PATH")
      ->envname("TRIODE_CONTROL")
      ->required();
  const auto add = [&](const std::string& name, const std::string& purpose,
                       const std::string& example, auto action) -> CLI::App& {
    const std::string whole = "triode ctl -s switch.sock " + name + example;
    return *commands.add(control, name, purpose, whole, action, arguments).fallthrough();
  };
  const auto job = [&](CLI::App& command) {
    return command.add_option("job", arguments.job, "A job's id")
        ->option_text("ID")
        ->transform(from(0, max_job_id));
  };
  const auto settings = [&](CLI::App& command) {
    command.add_option("KEY=VALUE", arguments.settings, "Keys of a config's [[job]]")
        ->option_text("...")
        ->required();
  };
  add("counters", "Show the frames' fates, the ports, and the program's counters", "",
      counters_command);
  add("tables", "List the tables, or show one", " bridge.stations", tables_command)
      .add_option("table", arguments.table, "A table's name")
      ->option_text("NAME");
  job(add("jobs", "List the jobs", "", jobs_command));
  job(add("health", "Show each worker's health", " 1", health_command));
  settings(add("add-job", "Add a job", " id=2 workers=4 policy=timer", add_job_command));
  CLI::App& change =
      add("change-job", "Change a job", " 2 policy=adaptive timeout=5ms", change_job_command);
  job(change)->required();
  settings(change);
  job(add("remove-job", "Remove a job", " 2", remove_job_command))->required();
  const auto positional = [](CLI::App& command, const std::string& name, auto& value,
                             const std::string& help) {
    return command.add_option(name, value, help)->option_text(" ")->required();
  };
  const auto port = [&](CLI::App& command) {
    positional(command, "PORT", arguments.port, "A port's number")->transform(from(1, max_ports));
  };
  CLI::App& write = add("write", "Set an entry of a table", " routes 10.0.3.0/24 port 2",
                        table_command<TableVerb::write>);
  CLI::App& erase = add("erase", "Remove an entry of a table", " routes 10.0.3.0/24",
                        table_command<TableVerb::erase>);
  CLI::App& clear = add("clear", "Empty a table", " routes", table_command<TableVerb::clear>);
  for (CLI::App* each : {&write, &erase, &clear})
    positional(*each, "TABLE", arguments.table, "A table's name");
  for (CLI::App* each : {&write, &erase})
    positional(*each, "KEY", arguments.key, "A key, or an array's index");
  positional(write, "VALUE", arguments.value, "The record, which may be several words");
  positional(add("load", "Carry out a file of write, erase and clear commands", " routes.txt",
                 load_command),
             "FILE", arguments.text, "It has a command on each line");
  positional(add("add-port", "Add a port", " 5@veth9", add_port_command), "PORT@INTERFACE",
             arguments.text, "As for `triode run -i`");
  port(add("remove-port", "Remove a port", " 5", remove_port_command));
  const auto watch_option =
      options_of(add("watch", "Show rates, drops and jobs, again and again", "", watch_command));
  watch_option("--interval", arguments.interval, "TIME", "Between two views; by default 1s");
  watch_option("--count", arguments.count, "N", "End after this many")
      ->transform(from(1, UINT32_MAX));
  CLI::App& set_port =
      add("set-port", "Change a port's link", " 2 rate=100Mbps delay=5ms", set_port_command);
  port(set_port);
  set_port
      .add_option("KEY=VALUE", arguments.settings,
                  "rate, delay, jitter, loss, queue, ecn_threshold, direction or up")
      ->option_text("...")
      ->required();
  add("restart", "Load the program afresh, with empty tables and the config's jobs", "",
      restart_command);
  CLI::App& apply = add("apply", "Move running jobs to a new plan, on all its switches",
                        " -s other.sock plan.json", apply_command);
  apply.add_flag("--remove-jobs", arguments.removes_jobs, "End the jobs that the plan lacks");
  const auto option = options_of(apply);
  option("PLAN", arguments.plan, " ", "From `triode plan -o`")->required();
  option("--wait", arguments.wait, "TIME", "For a job's blocks in flight to end; by default 10s");
  option("--patience", arguments.patience, "TIME",
         "A worker that is silent for this long counts as gone; by default 1s");
}

}  // namespace triode

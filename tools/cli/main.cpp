// The `triode` command's arguments and help.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <span>
#include <string_view>

#include "triode/aggregation/wire/message.hpp"
#include "triode/emu_core/fabric/port.hpp"
#include "triode/emu_core/files/settings.hpp"
#include "triode/tools/cli/commands.hpp"

namespace triode {
namespace {

constexpr std::uint32_t max_iterations = 10'000'000;
constexpr std::uint64_t max_seed = 1'000'000'000'000'000;  // with --explore added, exact in JSON
constexpr std::uint64_t max_seeds = 1'000'000'000;

// CLI11 would read the 010 of `seq -w` as octal, and -1 as a very large number.
CLI::Validator from(std::uint64_t least, std::uint64_t most) {
  return {[=](std::string& digits) {
            try {
              digits = std::to_string(parse_number<std::uint64_t>(digits, {least, most}));
              return std::string{};
            } catch (const InputError& error) {
              return std::string{error.what()};
            }
          },
          ""};
}

CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& purpose,
                      const std::string& example) {
  CLI::App& command = *app.add_subcommand(name, purpose);
  command.footer("Example:\n  " + example);
  command.add_flag("--json")->disable_flag_override()->description(
      "Print the report as one JSON object");
  return command;
}

// A function that adds an option, with `type` as its value's name in the help.
auto options_of(CLI::App& command) {
  return [&command](const std::string& flag, auto& value, const std::string& type,
                    const std::string& help) {
    return command.add_option(flag, value, help)->option_text(type);
  };
}

void add_switch_options(CLI::App& command, SwitchArguments& arguments, const std::string& source) {
  const auto option = options_of(command);
  // In replay, a word after an option's value is the capture.
  const bool is_live = source == "INTERFACE";
  option("-i,--interface", arguments.ports, "PORT@" + source,
         "A port, from 1, and what feeds it; give one for each port")
      ->allow_extra_args(is_live)
      ->required(is_live);
  option("-c,--config", arguments.config, "FILE", "The switch's address and jobs, in TOML");
  option("--set", arguments.overrides, "KEY=VALUE",
         "Override a key of the config, such as job.policy=wait")
      ->allow_extra_args(is_live);
  option("--program", arguments.program, "NAME|FILE.so",
         "wire, bridge (the default), aggregate (the default with a job), or your own");
  option("--trace", arguments.trace, "FILE.json", "Write a timeline of the threads, for Perfetto");
  option("--capture", arguments.capture, "FILE.pcapng",
         "Record every port, both ways, with the config");
  option("--events", arguments.events, "FILE.csv", "Write who straggled, as `analyze --csv` does");
}

void add_run_options(CLI::App& command, RunArguments& arguments) {
  const auto option = options_of(command);
  option("--io", arguments.io, "pcap|raw",
         "Receive through libpcap (the default), or a packet socket");
  command.add_option("--wait", arguments.wait, "How long to wait for interfaces to come up")
      ->type_name("TIME")
      ->capture_default_str();
  command
      .add_flag("--hotplug", arguments.hotplug, "Start at once, and open interfaces as they appear")
      ->excludes("--wait");
  option("--control", arguments.control, "PATH", "Make a socket here, for `triode ctl`");
  option("--metrics", arguments.metrics, "PORT",
         "Serve Prometheus metrics on 127.0.0.1; 0 takes any free port")
      ->transform(from(0, 65'535));
}

void add_replay_options(CLI::App& command, ReplayArguments& arguments) {
  const auto option = options_of(command);
  option("FILE", arguments.capture, " ",
         "A capture that Triode made, with its ports and config; or any other, for port 1");
  option("--filter", arguments.filter, "EXPRESSION",
         "Play only the frames that match, as in tcpdump");
  option("-o,--output", arguments.output, "FILE", "Write what leaves the ports, as pcapng");
  option("--ports", arguments.ports, "N", "Have at least this many ports")
      ->transform(from(2, max_ports));
  option("--linger", arguments.linger, "TIME", "Let timers run for this long after the last frame");
  option("--timing", arguments.timing, "fast|chip",
         "XTXNs end at once (the default), or take their modelled time");
  option("--shuffle", arguments.shuffle, "SEED", "Delay each XTXN by under 1 us, repeatably")
      ->transform(from(0, max_seed));
  option("--explore", arguments.explore, "N",
         "Try N seeds, and report the first that changes a counter or a frame")
      ->transform(from(1, max_seeds));
}

void add_analyze_options(CLI::App& command, AnalyzeArguments& arguments) {
  const auto option = options_of(command);
  option("FILE", arguments.captures, "...", "Captures, merged by time; - is standard input")
      ->required();
  option("--csv", arguments.csv, "FILE.csv", "Write a row for each rank in each generation");
  option("--steps", arguments.steps, "FILE.csv",
         "Write each rank's compute times, as a trace for a scenario");
  option("--threshold", arguments.threshold, "TIME",
         "A rank that is later than this straggles; by default, the job's time-out");
  option("--port", arguments.ports, "N", "Another UDP port on which to look for gradients")
      ->allow_extra_args(false)
      ->transform(from(1, 65'535));
}

void add_attach_options(CLI::App& command, Attachment& attachment) {
  const auto option = options_of(command);
  option("--pid", attachment.pid, "PID", "A process in the container")
      ->transform(from(1, INT32_MAX));
  option("--netns", attachment.network_namespace, "NAME|PATH", "Or its network namespace");
  option("-i,--interface", attachment.interface, "NAME", "The new interface, for the switch's -i")
      ->required();
  option("--address", attachment.addresses, "ADDRESS/LENGTH", "The container's, IPv4 or IPv6");
  option("--name", attachment.inside_name, "NAME",
         "The interface in the container; by default eth1");
  option("--mtu", attachment.mtu, "N", "By default 1500")->transform(from(576, 65'535));
}

void add_build_options(CLI::App& command, BuildArguments& arguments) {
  const auto option = options_of(command);
  option("source", arguments.source, "FILE.cpp", "The program")->required();
  option("flags", arguments.flags, "...", "After --, more for the compiler");
  option("-o,--output", arguments.output, "FILE.so", "By default, the source's name, here");
}

void add_control_commands(CLI::App& control, std::string& socket, ControlRequest& request) {
  control.require_subcommand(1);
  control.add_option("-s,--control", socket, "The path that `triode run --control` was given")
      ->option_text("PATH")
      ->envname("TRIODE_CONTROL")
      ->required();
  const auto action = [&](const std::string& name, const std::string& purpose,
                          const std::string& example) -> CLI::App& {
    return *add_command(control, name, purpose, "triode ctl -s switch.sock " + name + example)
                .fallthrough()
                ->callback([&request, name] { request.command = name; });
  };
  const auto job = [&](CLI::App& command) {
    return command.add_option("job", request.job, "A job's id")
        ->option_text("ID")
        ->transform(from(0, max_job_id));
  };
  const auto settings = [&](CLI::App& command) {
    command.add_option("KEY=VALUE", request.settings, "Keys of a config's [[job]]")
        ->option_text("...")
        ->required();
  };
  action("counters", "Show the frames' fates, the ports, and the program's counters", "");
  action("tables", "List the tables, or show one", " bridge.stations")
      .add_option("table", request.table, "A table's name")
      ->option_text("NAME");
  job(action("jobs", "List the jobs", ""));
  job(action("health", "Show each worker's health", " 1"));
  settings(action("add-job", "Add a job", " id=2 workers=4 policy=timer"));
  CLI::App& change = action("change-job", "Change a job", " 2 policy=adaptive timeout=5ms");
  job(change)->required();
  settings(change);
  job(action("remove-job", "Remove a job", " 2"))->required();
}

void add_worker_options(CLI::App& command, WorkerArguments& arguments) {
  const auto option = [&](const std::string& flag, auto& value, const std::string& type,
                          const std::string& help) {
    return command.add_option(flag, value, help)->type_name(type)->capture_default_str();
  };

  option("--root", arguments.root, "ADDRESS", "The switch's IPv4 address")
      ->envname("TRIODE_ROOT")
      ->required();
  option("--rank", arguments.rank, "N", "This worker's rank, from 0")
      ->envname("TRIODE_RANK")
      ->required()
      ->transform(from(0, max_workers - 1))
      ->default_str("");
  option("--job", arguments.job, "ID", "The job's id")
      ->envname("TRIODE_JOB")
      ->transform(from(0, max_job_id));
  option("--port", arguments.port, "N", "The job's UDP port")->transform(from(1, 65'535));
  option("--size", arguments.size, "SIZE", "The tensor's size");
  option("--iterations", arguments.iterations, "N", "How many all-reduces to make")
      ->transform(from(1, max_iterations));
  option("--compute", arguments.compute, "TIME",
         "Sleep in each iteration, as if computing: on all ranks or on none");
  option("--pause", arguments.pause, "TIME", "Straggle for this long now and then");
  option("--pause-every", arguments.pause_every, "N", "Iterations from one pause to the next")
      ->transform(from(1, max_iterations));
  option("--deadline", arguments.deadline, "TIME",
         "Fail if joining, or one all-reduce, takes longer");
  CLI::Option* scenario = option("--scenario", arguments.scenario, "FILE",
                                 "Take the job's workload and stragglers from here");
  for (const char* flag : {"--port", "--size", "--iterations", "--compute", "--pause",
                           "--pause-every", "--deadline"}) {
    scenario->excludes(flag);
  }
  command.add_flag("--in-lab", arguments.is_in_lab)->group("");
}

void add_scenario_options(CLI::App& command, ScenarioArguments& arguments) {
  const auto option = options_of(command);
  option("FILE", arguments.file, " ", "The scenario, in TOML")->required();
  option("--set", arguments.overrides, "KEY=VALUE",
         "Override a key, such as job.policy=wait, or job.2.policy=wait for the second job")
      ->allow_extra_args(false);
  const auto set_seed = [&arguments](const std::string& seed) {
    arguments.overrides.push_back("seed=" + seed);
  };
  command.add_option_function<std::string>("--seed", set_seed, "Short for --set seed=N")
      ->option_text("N");
}

void add_sweep_options(CLI::App& command, SweepArguments& arguments) {
  const auto option = options_of(command);
  option("--vary", arguments.axes, "KEY=A,B,...", "Try each value; with several, every combination")
      ->allow_extra_args(false);
  option("--seeds", arguments.seeds, "N",
         "Runs of each point, from the scenario's seed on; by default 1")
      ->transform(from(1, max_seeds));
  option("-o,--output", arguments.folder, "FOLDER",
         "For the results; runs that are there are not repeated")
      ->required();
  option("--shard", arguments.shard, "I/N",
         "Make only this share of the runs; by default, as mpirun or Slurm says");
  option("-j,--jobs", arguments.processes, "N", "Runs at once; by default, one for each core")
      ->transform(from(1, 4096));
  option("--plot", arguments.figure, "FILE.png", "Then draw the figure, as `triode plot` does");
}

void add_plot_options(CLI::App& command, PlotRequest& request) {
  const auto option = options_of(command);
  option("FOLDER", request.results, " ",
         "A sweep's results; or a report from `sim --json`, for its timeline")
      ->required();
  option("--x", request.x, "KEY",
         "The varied key along the axis; by default, the last that has numbers");
  option("--y", request.y, "COLUMN",
         "What to show above the gradients kept; by default iteration_ms");
  option("--by", request.by, "KEY",
         "The varied key that has a line for each value; by default the policy");
  option("-o,--output", request.output, "FILE.png|.pdf",
         "By default FOLDER/figure.png; the timeline goes beside it");
}

// What `triode lab` will do, once its arguments are parsed.
using Action = std::function<int()>;

void add_lab_commands(CLI::App& lab, ScenarioArguments& scenario, Action& chosen, Output output) {
  const auto standing = std::make_shared<StandingLabArguments>();
  const auto attachment = std::make_shared<Attachment>();
  const auto action = [&](const std::string& name, const std::string& purpose,
                          const std::string& example, const Action& act) -> CLI::App& {
    return *add_command(lab, name, purpose, "triode lab " + name + example)
                .callback([&chosen, act] { chosen = act; });
  };
  CLI::App& run = action("run", "Run a scenario live, in network namespaces", " scenario.toml",
                         [&scenario, output] { return lab_run_command(scenario, output); });
  CLI::App& up = action(
      "up", "Build a scenario's network and switches, and leave them standing", " scenario.toml",
      [&scenario, standing, output] { return lab_up_command(scenario, *standing, output); });
  CLI::App& exec =
      action("exec", "Run a command on a node of the standing lab", " h1 -- ping 10.0.0.2",
             [standing] { return lab_exec_command(*standing); });
  CLI::App& down = action("down", "Remove the standing lab, and end what runs in it", "",
                          [standing, output] { return lab_down_command(*standing, output); });
  for (CLI::App* command : {&run, &up}) {
    add_scenario_options(*command, scenario);
    options_of (*command)("--capture", scenario.capture, "FILE.pcapng",
                          "Record the first job's root");
  }
  for (CLI::App* command : {&up, &exec, &down}) {
    options_of (*command)("--name", standing->name, "NAME", "For more than one lab at a time");
  }
  options_of(exec)("HOST", standing->node, " ", "A host, or a switch")->required();
  options_of(exec)("COMMAND", standing->command, "...", "After --")->required();
  add_attach_options(action("attach", "Cable a running container to a switch's port",
                            " --pid 4242 -i p1 --address 10.0.0.1/24",
                            [attachment, output] { return attach_command(*attachment, output); }),
                     *attachment);
}

// CLI11 would name only a missing argument, even where a mistyped one is the cause.
[[noreturn]] void explain_usage(const CLI::App& app, const CLI::ParseError& error) {
  const CLI::App* chosen = &app;
  std::string path = app.get_name();
  while (!chosen->get_subcommands().empty()) {
    chosen = chosen->get_subcommands().front();
    path += " " + chosen->get_name();
  }
  const CLI::App& command = *chosen;
  std::vector<std::string> known;
  for (const CLI::App* child : command.get_subcommands({})) known.push_back(child->get_name());
  for (const CLI::Option* option : command.get_options()) known.push_back(option->get_name());

  std::erase(known, "");

  std::string problem = error.what();
  if (const auto unknown = app.remaining(true); !unknown.empty()) {
    const std::vector<std::string_view> words{known.begin(), known.end()};
    const bool is_spare = command.get_subcommands({}).empty() && !unknown.front().starts_with('-');
    problem =
        "'" + unknown.front() + "' is " +
        (is_spare ? "one argument too many" : "unknown; " + suggestion(unknown.front(), words));
    if (command.get_name() == "exec")
      problem = "'" + unknown.front() + "' is unknown; put -- before the command";
  }
  throw InputError{problem + " (see `" + path + " --help`)"};
}

int dispatch(std::span<char*> words, Output output) {
  CLI::App app{"Triode: a software switch with Trio's packet threads and timer threads.", "triode"};
  app.set_version_flag("--version", "triode " + triode_version());
  app.require_subcommand(1);
  app.add_flag("--json")->group("");
  app.footer("Example:\n  triode demo");
  SwitchArguments box;
  RunArguments live;
  ReplayArguments recorded{.own_name = words.front()};
  AnalyzeArguments question;
  ScenarioArguments scenario;
  SweepArguments design;
  PlotRequest drawing;
  Action lab_action;
  BuildArguments program;
  std::string socket;
  ControlRequest request;
  WorkerArguments host;

  const CLI::App& demo =
      add_command(app, "demo", "Compare the straggler policies on a real switch and four workers",
                  "triode demo --json");

  CLI::App& run =
      add_command(app, "run", "Run a switch on network interfaces, until SIGINT or SIGTERM",
                  "triode run -c switch.toml -i 1@veth1 -i 2@veth2");
  add_switch_options(run, box, "INTERFACE");
  add_run_options(run, live);

  CLI::App& replay = add_command(app, "replay", "Play captures through a switch, in virtual time",
                                 "triode replay -i 1@in.pcap --program wire -o out.pcapng");
  add_switch_options(replay, box, "FILE");
  add_replay_options(replay, recorded);

  CLI::App& analyze = add_command(app, "analyze", "Say who straggled in a capture, and when",
                                  "triode analyze run.pcapng --csv lateness.csv");
  add_analyze_options(analyze, question);

  CLI::App& sim = add_command(app, "sim", "Run a scenario in virtual time",
                              "triode sim scenario.toml --set job.policy=wait");
  add_scenario_options(sim, scenario);
  options_of(sim)("--timing", scenario.timing, "fast|chip",
                  "XTXNs end at once (the default), or take their modelled time");
  CLI::App& sweep = add_command(
      app, "sweep", "Simulate a scenario over many settings and seeds",
      "triode sweep scenario.toml --vary job.policy=wait,timer,adaptive --seeds 5 -o results/");
  add_scenario_options(sweep, scenario);
  add_sweep_options(sweep, design);
  CLI::App& plot = add_command(app, "plot", "Draw a sweep's results, and who straggled",
                               "triode plot results/ -o figure.pdf");
  add_plot_options(plot, drawing);
  CLI::App& lab = *add_command(app, "lab", "Build a testbed", "triode lab run scenario.toml")
                       .require_subcommand(1);
  add_lab_commands(lab, scenario, lab_action, output);
  CLI::App& build = add_command(app, "build", "Compile a program or a straggler policy of your own",
                                "triode build mine.cpp");
  add_build_options(build, program);

  CLI::App& control = add_command(app, "ctl", "Watch a running switch, and change its jobs",
                                  "triode ctl -s switch.sock counters");
  add_control_commands(control, socket, request);

  add_worker_options(
      add_command(app, "worker", "All-reduce generated values through a switch, and check them",
                  "triode worker --root 10.0.0.254 --job 1 --rank 0 --size 100MB --iterations 10"),
      host);

  try {
    app.parse(static_cast<int>(words.size()), words.data());
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    explain_usage(app, error);
  }
  if (demo.parsed()) return demo_command(output);
  if (run.parsed()) return run_command(box, live, output);
  if (replay.parsed()) return replay_command(box, recorded, output);
  if (analyze.parsed()) return analyze_command(question, output);
  if (sim.parsed()) return sim_command(scenario, output);
  if (sweep.parsed()) return sweep_command(scenario, design, output);
  if (plot.parsed()) return plot_command(drawing, output);
  if (lab.parsed()) return lab_action();
  if (build.parsed()) return build_command(program, output);
  if (control.parsed()) return control_command(socket, request, output);
  return worker_command(host, output);
}

}  // namespace
}  // namespace triode

int main(int count, char** arguments) {
  using triode::Output;
  std::signal(SIGPIPE, SIG_IGN);  // a closed pipe is then an error that we can name
  const std::span words{arguments, static_cast<std::size_t>(count)};
  // Looked for ahead of parsing, so that a usage error too comes as JSON.
  const auto own_words_end = std::ranges::find(words, std::string_view{"--"});
  const bool wants_json =
      std::find(words.begin(), own_words_end, std::string_view{"--json"}) != own_words_end;
  const Output output = wants_json ? Output::json : Output::table;
  return triode::reporting_errors(output, [&] { return triode::dispatch(words, output); });
}

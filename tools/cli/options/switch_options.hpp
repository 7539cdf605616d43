// The options of the commands that run, feed or watch one switch.
#pragma once

#include "triode/aggregation/wire/message.hpp"
#include "triode/emu_core/fabric/port.hpp"
#include "triode/tools/cli/options/helpers.hpp"

namespace triode {

inline void add_switch_options(CLI::App& command, SwitchArguments& arguments,
                               const std::string& source) {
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
  option(
      "--program", arguments.program, "NAME|FILE.so",
      "wire, bridge (the default), aggregate (with a job), lightning (with a model), or your own");
  option("--trace", arguments.trace, "FILE.json", "Write a timeline of the threads, for Perfetto");
  option("--capture", arguments.capture, "FILE.pcapng",
         "Record every port, both ways, with the config");
  option("--events", arguments.events, "FILE.csv", "Write who straggled, as `analyze --csv` does");
}

inline void add_run_options(CLI::App& command, SwitchArguments& box, RunArguments& arguments) {
  const auto option = options_of(command);
  CLI::Option* plan =
      option("--plan", box.plan, "FILE.json", "In place of a config, take a role from this plan")
          ->excludes("--config");
  plan->needs(
      option("--node", box.node, "NAME", "Which of the plan's switches this is")->needs(plan));
  option("--io", arguments.io, "auto|pcap|raw",
         "Receive in the way that suits each interface (the default), through libpcap, or by a "
         "packet socket");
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

inline void add_replay_options(CLI::App& command, ReplayArguments& arguments) {
  const auto option = options_of(command);
  option("FILE", arguments.capture, " ",
         "A capture that Triode made, with its ports and config; or any other, for port 1");
  option("--filter", arguments.filter, "EXPRESSION",
         "Play only the frames that match, as in tcpdump");
  option("-o,--output", arguments.output, "FILE",
         "Write what leaves the ports: pcapng, or pcap for .pcap");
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

inline void add_analyze_options(CLI::App& command, AnalyzeArguments& arguments) {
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

inline void add_build_options(CLI::App& command, BuildArguments& arguments) {
  const auto option = options_of(command);
  option("source", arguments.source, "FILE.cpp", "The program")->required();
  option("flags", arguments.flags, "...", "After --, more for the compiler");
  option("-o,--output", arguments.output, "FILE.so", "By default, the source's name, here");
}

inline void add_control_commands(CLI::App& control, ControlArguments& arguments) {
  ControlRequest& request = arguments.request;
  control.require_subcommand(1);
  control
      .add_option("-s,--control", arguments.sockets,
                  "The path that `triode run --control` was given; for `apply`, each switch's, or "
                  "their folder")
      ->allow_extra_args(false)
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
  CLI::App& apply = action("apply", "Move running jobs to a new plan, on all its switches",
                           " -s other.sock plan.json");
  apply.add_flag("--remove-jobs", arguments.removes_jobs, "End the jobs that the plan lacks");
  const auto option = options_of(apply);
  option("PLAN", arguments.plan, " ", "From `triode plan -o`")->required();
  option("--wait", arguments.wait, "TIME", "For a job's blocks in flight to end; by default 10s");
  option("--patience", arguments.patience, "TIME",
         "A worker that is silent for this long counts as gone; by default 1s");
}

inline void add_worker_options(CLI::App& command, WorkerArguments& arguments) {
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

}  // namespace triode

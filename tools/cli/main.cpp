// The `triode` command: its subcommands and their help.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <span>
#include <string_view>

#include "triode/tools/cli/options/inference_options.hpp"
#include "triode/tools/cli/options/plan_options.hpp"
#include "triode/tools/cli/options/switch_options.hpp"
#include "triode/tools/cli/reference.hpp"

namespace triode {
namespace {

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
  std::vector<std::string> unknown = app.remaining(true);
  std::erase(unknown, "--");
  if (!unknown.empty()) {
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
  Action action;
  BuildArguments program;
  ControlArguments orders;
  WorkerArguments host;
  InferArguments data_set;

  CLI::App& demo =
      add_command(app, "demo", "Compare the straggler policies on a real switch and four workers",
                  "triode demo --json");

  CLI::App& run =
      add_command(app, "run", "Run a switch on network interfaces, until a signal ends it",
                  "triode run -c switch.toml -i 1@veth1 -i 2@veth2");
  add_switch_options(run, box, "INTERFACE");
  add_run_options(run, box, live);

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
  add_lab_commands(lab, scenario, action, output);
  CLI::App& plan = add_command(app, "plan", "Choose which switch aggregates what",
                               "triode plan scenario.toml --compare --simulate");
  add_plan_commands(plan, scenario, action, output);
  CLI::App& build = add_command(app, "build", "Compile a program or a straggler policy of your own",
                                "triode build mine.cpp");
  add_build_options(build, program);

  CLI::App& control = add_command(app, "ctl", "Watch a running switch, and change its jobs",
                                  "triode ctl -s switch.sock counters");
  add_control_commands(control, orders);

  add_worker_options(
      add_command(app, "worker", "All-reduce generated values through a switch, and check them",
                  "triode worker --root 10.0.0.254 --job 1 --rank 0 --size 100MB --iterations 10"),
      host);

  CLI::App& infer =
      add_command(app, "infer", "Send a data set through an emulated photonic datapath",
                  "triode infer --model net.safetensors --images images.npy --labels labels.npy");
  add_infer_options(infer, data_set);
  CLI::App& serving =
      add_command(app, "serving", "Model accelerators' serve time and energy against load",
                  "triode serving examples/inference/serving.toml --loads 10Mbps,60Mbps");
  add_serving_options(serving, scenario);

  // For the build alone.
  if (words.size() == 3 && std::string_view{words[1]} == "--write-reference") {
    write_reference(app, words[2]);
    return 0;
  }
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
  if (lab.parsed() || plan.parsed()) return action();
  if (infer.parsed()) return infer_command(data_set, output);
  if (serving.parsed()) return serving_command(scenario, output);
  if (build.parsed()) return build_command(program, output);
  if (control.parsed()) return control_command(orders, output);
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

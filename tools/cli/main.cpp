// The `triode` command's arguments and help.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <span>
#include <string_view>

#include "triode/aggregation/wire/message.hpp"
#include "triode/emu_core/files/settings.hpp"
#include "triode/tools/cli/commands.hpp"

namespace triode {
namespace {

constexpr std::uint32_t max_iterations = 10'000'000;

CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& purpose,
                      const std::string& example) {
  CLI::App& command = *app.add_subcommand(name, purpose);
  command.footer("Example:\n  " + example);
  command.add_flag("--json")->disable_flag_override()->description(
      "Print the report as one JSON object");
  return command;
}

void add_switch_options(CLI::App& command, SwitchArguments& arguments, const std::string& source) {
  command
      .add_option("-i,--interface", arguments.ports,
                  "A port, from 1, and what feeds it; give one for each port")
      ->option_text("PORT@" + source)
      ->required();
  command.add_option("-c,--config", arguments.config, "The switch's address and jobs, in TOML")
      ->option_text("FILE");
  command
      .add_option("--set", arguments.overrides,
                  "Override a key of the config, such as job.policy=wait")
      ->option_text("KEY=VALUE");
  command
      .add_option("--program", arguments.program,
                  "wire, bridge (the default), or aggregate (the default with a job)")
      ->option_text("NAME");
}

void add_worker_options(CLI::App& command, WorkerArguments& arguments) {
  const auto option = [&](const std::string& flag, auto& value, const std::string& type,
                          const std::string& help) {
    return command.add_option(flag, value, help)->type_name(type)->capture_default_str();
  };
  // CLI11 would read the 010 of `seq -w` as octal.
  const CLI::Validator decimal{[](std::string& digits) {
                                 while (digits.size() > 1 && digits.front() == '0')
                                   digits.erase(0, 1);
                                 return std::string{};
                               },
                               ""};
  const auto from = [&](std::size_t least, std::size_t most) {
    return (decimal & CLI::Range(least, most)).description("");
  };
  option("--root", arguments.root, "ADDRESS", "The switch's IPv4 address")->required();
  option("--rank", arguments.rank, "N", "This worker's rank, from 0")
      ->required()
      ->transform(from(0, max_workers - 1))
      ->default_str("");
  option("--job", arguments.job, "ID", "The job's id")->transform(from(0, max_job_id));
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
}

// CLI11 would name only a missing argument, even where a mistyped one is the cause.
[[noreturn]] void explain_usage(const CLI::App& app, const CLI::ParseError& error) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  const CLI::App& command = chosen.empty() ? app : *chosen.front();
  std::vector<std::string> known;
  for (const CLI::App* child : command.get_subcommands({})) known.push_back(child->get_name());
  for (const CLI::Option* option : command.get_options()) known.push_back(option->get_name());

  std::erase(known, "");

  std::string problem = error.what();
  if (const auto unknown = app.remaining(true); !unknown.empty()) {
    const std::vector<std::string_view> words{known.begin(), known.end()};
    problem = "'" + unknown.front() + "' is unknown; " + suggestion(unknown.front(), words);
  }
  throw InputError{problem + " (see `triode " + (chosen.empty() ? "" : command.get_name() + " ") +
                   "--help`)"};
}

int dispatch(std::span<char*> words, Output output) {
  CLI::App app{"Triode: a software switch with Trio's packet threads and timer threads.", "triode"};
  app.set_version_flag("--version", "triode " TRIODE_VERSION);
  app.require_subcommand(1);
  app.add_flag("--json")->group("");
  app.footer("Example:\n  triode demo");
  SwitchArguments box;
  WorkerArguments host;

  const CLI::App& demo =
      add_command(app, "demo", "Compare the straggler policies on a real switch and four workers",
                  "triode demo --json");

  CLI::App& run =
      add_command(app, "run", "Run a switch on network interfaces, until SIGINT or SIGTERM",
                  "triode run -c switch.toml -i 1@veth1 -i 2@veth2");
  add_switch_options(run, box, "INTERFACE");
  run.add_option("--wait", box.wait, "How long to wait for interfaces to come up")
      ->type_name("TIME")
      ->capture_default_str();

  CLI::App& replay = add_command(app, "replay", "Play captures through a switch, in virtual time",
                                 "triode replay -i 1@in.pcap --program wire -o out.pcapng");
  add_switch_options(replay, box, "FILE");
  replay.add_option("-o,--output", box.output, "Write what leaves the ports, as pcapng")
      ->option_text("FILE");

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
  if (run.parsed()) return run_command(box, output);
  if (replay.parsed()) return replay_command(box, output);
  return worker_command(host, output);
}

}  // namespace
}  // namespace triode

int main(int count, char** arguments) {
  using triode::Output;
  std::signal(SIGPIPE, SIG_IGN);  // a closed pipe is then an error that we can name
  const std::span words{arguments, static_cast<std::size_t>(count)};
  // Looked for ahead of parsing, so that a usage error too comes as JSON.
  const bool wants_json = std::ranges::find(words, std::string_view{"--json"}) != words.end();
  const Output output = wants_json ? Output::json : Output::table;
  return triode::reporting_errors(output, [&] { return triode::dispatch(words, output); });
}

// The `triode` command: its subcommands and their help.

#include <csignal>

#include "triode/platform/system/installation.hpp"
#include "triode/tools/cli/commands.hpp"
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
  Commands commands;
  for (const auto add :
       {add_demo_command, add_run_command, add_replay_command, add_analyze_command, add_sim_command,
        add_sweep_command, add_plot_command, add_import_command, add_lab_command, add_plan_command,
        add_build_command, add_new_command, add_app_command, add_ctl_command, add_worker_command,
        add_infer_command, add_serving_command}) {
    add(app, commands);
  }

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
  return commands.run(output);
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

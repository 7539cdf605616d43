#include "triode/tools/cli/reference.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <iterator>
#include <vector>

#include "triode/platform/files/whole_file.hpp"
#include "triode/platform/system/installation.hpp"

namespace triode {
namespace {

constexpr const char* man_page = R"(.TH TRIODE 1 "" "Triode {}"
.SH NAME
triode \- a software switch with Trio's packet threads and timer threads
.SH SYNOPSIS
.B triode
.I command
.RI [ option ...]
.SH DESCRIPTION
Triode runs on Linux interfaces, replays captures and simulates fabrics, all with the same firmware.
It sums the gradients of distributed training, detects stragglers, and plans which switch
aggregates what.
.PP
Quantities carry units, such as 10ms, 100Gbps or 64MiB. Each command takes
.BR \-\-help ,
and
.B \-\-json
to print its report as one JSON object.
.B triode \-\-version
prints the version.
.SH COMMANDS
{}.SH EXIT STATUS
0 on success, 1 when the run failed, and 2 for bad usage or a bad input file.
.SH FILES
Under the prefix of the installation, such as /usr:
.TP
.I share/doc/triode/README.md
The manual, which goes on in docs/.
.TP
.I share/triode/
Examples, the dissector for Wireshark, and the class for Mininet.
)";

// Where it offers nothing, bash offers files.
constexpr const char* completion = R"(# Completion of triode for bash.
_triode() {{
  local -A commands=(
{}  ) flags=(
{}  )
  local path=triode word current=${{COMP_WORDS[COMP_CWORD]}}
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    [[ $word == -- ]] && return
    [[ " ${{commands[$path]}} " == *" $word "* ]] && path+=" $word"
  done
  if [[ $current == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "${{flags[$path]}}" -- "$current")
  elif [[ ${{COMP_WORDS[COMP_CWORD-1]}} != -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "${{commands[$path]}}" -- "$current")
    if [[ $path == "triode plan" ]]; then # which also takes a file
      compopt -o filenames 2>/dev/null
      mapfile -t -O "${{#COMPREPLY[@]}}" COMPREPLY < <(compgen -f -- "$current")
    fi
  fi
  return 0
}}
complete -o default -F _triode triode
)";

struct NamedCommand {
  std::string path;
  const CLI::App* app;
};

void list_commands(const CLI::App& app, const std::string& path, std::vector<NamedCommand>& all) {
  all.push_back({path, &app});
  for (const CLI::App* child : app.get_subcommands({}))
    list_commands(*child, path + ' ' + child->get_name(), all);
}

// Every line begins with a character of no width, so that none is taken for a request.
std::string roff(std::string text) {
  boost::replace_all(text, "\\", "\\e");
  boost::replace_all(text, "-", "\\-");
  boost::replace_all(text, "\n", "\n\\&");
  return "\\&" + text;
}

std::vector<std::string> flags_of(const CLI::Option& option) {
  std::vector<std::string> flags;
  flags.reserve(option.get_snames().size() + option.get_lnames().size());
  for (const std::string& name : option.get_snames()) flags.push_back('-' + name);
  for (const std::string& name : option.get_lnames()) flags.push_back("--" + name);
  return flags;
}

std::string man_section(const NamedCommand& command) {
  std::string text =
      fmt::format(".SS {}\n{}.\n", command.path, roff(command.app->get_description()));
  for (const CLI::Option* option : command.app->get_options()) {
    if (option->check_lname("help") || option->check_lname("json")) continue;
    const std::string name = option->nonpositional()
                                 ? fmt::format("{}", fmt::join(flags_of(*option), ", "))
                                 : option->get_name();
    const bool takes_value = option->get_items_expected_max() > 0;
    const std::string& spelled = option->get_option_text();
    const std::string value = spelled.empty() && takes_value ? option->get_type_name() : spelled;
    std::string help = option->get_description();
    if (!option->get_default_str().empty()) help += "; by default " + option->get_default_str();
    if (!option->get_envname().empty()) help += "; or set " + option->get_envname();
    text += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}.\n", roff(name), roff(value), roff(help));
  }
  return text + fmt::format(".PP\n{}\n", roff(command.app->get_footer()));
}

}  // namespace

void write_reference(const CLI::App& app, const std::filesystem::path& folder) {
  std::vector<NamedCommand> all;
  list_commands(app, app.get_name(), all);
  std::string sections;
  std::string commands;
  std::string flags;
  for (const NamedCommand& command : all) {
    if (command.app != &app) sections += man_section(command);
    std::vector<std::string> children;
    for (const CLI::App* child : command.app->get_subcommands({}))
      children.push_back(child->get_name());
    std::vector<std::string> own_flags;
    for (const CLI::Option* option : command.app->get_options()) {
      if (!option->get_group().empty())
        std::ranges::move(flags_of(*option), std::back_inserter(own_flags));
    }
    commands += fmt::format("    ['{}']='{}'\n", command.path, fmt::join(children, " "));
    flags += fmt::format("    ['{}']='{}'\n", command.path, fmt::join(own_flags, " "));
  }
  write_whole_file(folder / "triode.1",
                   fmt::format(fmt::runtime(man_page), triode_version(), sections));
  write_whole_file(folder / "triode.bash", fmt::format(fmt::runtime(completion), commands, flags));
}

}  // namespace triode

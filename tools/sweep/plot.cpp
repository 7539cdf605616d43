#include "triode/tools/sweep/plot.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "triode/tools/lab/process.hpp"
#include "triode/tools/switch/compiler.hpp"

namespace triode {
namespace {

constexpr Duration longest_plot = std::chrono::minutes{10};

// The script is not run by its name, which would put the package's own folder on Python's path.
constexpr const char* launcher =
    "import sys; sys.path[0] = sys.argv.pop(1); sys.dont_write_bytecode = True; "
    "from triode._plot import command; command.main()";

// The first on the PATH is often a virtual environment's, which may lack what the system's has.
std::string python_with_matplotlib(const Interruptions& interruptions) {
  const char* named = ::secure_getenv("TRIODE_PYTHON");
  using Names = std::vector<std::string>;
  for (std::string& python :
       named != nullptr ? Names{named} : Names{"python3", "/usr/bin/python3"}) {
    Process probe{{{python, "-c", "import sys; del sys.path[0]; import matplotlib"}},
                  interruptions};
    if (!probe.end(longest_plot).failure) return std::move(python);
  }
  throw RunError{
      "found no Python with matplotlib; install python3-matplotlib, or name an interpreter that "
      "has it in TRIODE_PYTHON"};
}

}  // namespace

Report plot(const PlotRequest& request) {
  const Interruptions interruptions;
  Command command{
      {python_with_matplotlib(interruptions), "-c", launcher, home_folder() / "python"}};
  for (const auto& [flag, value] : {std::pair{"--x=", request.x},
                                    {"--y=", request.y},
                                    {"--by=", request.by},
                                    {"--output=", request.output}}) {
    if (value) command.arguments.push_back(flag + *value);
  }
  command.arguments.insert(command.arguments.end(), {"--", request.results});

  const Process::Ending ending = Process{command, interruptions}.end(longest_plot);
  const Report answer = Report::parse(ending.output, nullptr, false);
  if (answer.contains("refusal")) throw InputError{answer.at("refusal").get<std::string>()};
  if (!answer.contains("files")) throw RunError{ending.failure.value_or("nothing was drawn")};
  Report report = new_report();
  report.update(answer);
  return report;
}

}  // namespace triode

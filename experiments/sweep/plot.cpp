#include "triode/experiments/sweep/plot.hpp"

#include <cstdlib>

#include "triode/platform/formats/json.hpp"
#include "triode/platform/system/installation.hpp"
#include "triode/platform/system/process.hpp"

namespace triode {
namespace {

constexpr Duration max_plot = std::chrono::minutes{10};

// The script is not run by its name, which would put the package's own folder on Python's path.
constexpr const char* launcher =
    "import sys; sys.path[0] = sys.argv.pop(1); sys.dont_write_bytecode = True; "
    "from triode._plot import command; command.main()";

// The first on the PATH is often a virtual environment's, which may lack what the system's has.
std::string python_with_matplotlib(const SignalGuard& signals) {
  const char* named = ::secure_getenv("TRIODE_PYTHON");
  using Names = std::vector<std::string>;
  for (std::string& python :
       named != nullptr ? Names{named} : Names{"python3", "/usr/bin/python3"}) {
    Process probe{{{python, "-c", "import sys; del sys.path[0]; import matplotlib"}}, signals};
    if (!probe.end(max_plot).failure) return std::move(python);
  }
  throw RunError{
      "found no Python with matplotlib; install python3-matplotlib, or name an interpreter that "
      "has it in TRIODE_PYTHON"};
}

}  // namespace

PlotReport plot(const PlotOptions& request) {
  const SignalGuard signals;
  ProcessCommand command{
      {python_with_matplotlib(signals), "-c", launcher, home_folder() / "python"}};
  for (const auto& [flag, value] : {std::pair{"--x=", request.x},
                                    {"--by=", request.by},
                                    {"--output=", request.output},
                                    {"--baseline=", request.baseline},
                                    {"--width=", request.width}}) {
    if (value) command.arguments.push_back(flag + *value);
  }
  if (request.cdf) command.arguments.emplace_back("--cdf");
  for (const std::string& measure : request.y) command.arguments.push_back("--y=" + measure);
  command.arguments.insert(command.arguments.end(), {"--", request.results});

  const Process::Ending ending = Process{command, signals}.end(max_plot);
  const Json answer = Json::parse(ending.output).value_or(Json{});
  if (const auto refusal = answer.find("refusal")) throw InputError{refusal->as<std::string>()};
  if (!answer.find("files")) throw RunError{ending.failure.value_or("nothing was drawn")};
  return answer.as<PlotReport>();
}

}  // namespace triode

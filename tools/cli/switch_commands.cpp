#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/tools/cli/switch_arguments.hpp"
#include "triode/tools/cli/tables.hpp"
#include "triode/tools/lab/host_offloads.hpp"
#include "triode/tools/switch/compiler.hpp"
#include "triode/tools/switch/live.hpp"

namespace triode {

int run_command(const SwitchArguments& box, const RunArguments& arguments, Output output) {
  const SwitchConfig config = config_of(box);
  LivePlan plan{
      .ports = ports_of(box),
      .io = parse_flag("--io", arguments.io, [](auto word) { return choose(word, io_words); }),
      .trace = box.trace,
      .recorder = {.capture = box.capture, .events = box.events},
      .control_socket = arguments.control,
      .metrics_port = arguments.metrics,
      .on_last_report = [output](const Report& report) {
        print(report, output, report.contains("ports") ? switch_table : nullptr);
      }};
  if (!arguments.hotplug) plan.patience = parse_flag("--wait", arguments.wait, parse_duration);
  return print(run_live(config, plan), output, switch_table);
}

int attach_command(const Attachment& attachment, Output output) {
  return print(attach(attachment), output, [](const Report& cabled) {
    return fmt::format("{} in the container is cabled to {}; a switch takes it as -i PORT@{}\n",
                       cabled.at("name").get<std::string>(),
                       cabled.at("interface").get<std::string>(),
                       cabled.at("interface").get<std::string>());
  });
}

int prepare_command(const std::string& interface, Output output) {
  return print(prepare_interface(interface), output, [](const Report& prepared) {
    const std::vector<std::string> features = prepared.at("turned_off");
    return features.empty() ? std::string{"nothing had to be turned off\n"}
                            : fmt::format("turned off: {}\n", fmt::join(features, ", "));
  });
}

int build_command(const BuildArguments& arguments, Output output) {
  namespace fs = std::filesystem;
  const fs::path library =
      arguments.output.value_or(fs::path{arguments.source}.filename().replace_extension(".so"));
  build_program(arguments.source, library, arguments.flags);
  Report report = new_report();
  report["library"] = library.string();
  return print(report, output, [](const Report& built) {
    return fmt::format("built {}\n", built.at("library").get<std::string>());
  });
}

int control_command(const ControlArguments& arguments, Output output) {
  const ControlRequest& request = arguments.request;
  if (request.command == "apply") return apply_command(arguments, output);
  if (arguments.sockets.size() > 1) throw InputError{"-s: only `apply` takes more than one socket"};
  Tabulate table = job_change_table;
  if (request.command == "counters") table = counters_table;
  if (request.command == "tables") table = request.table ? entries_table : tables_table;
  if (request.command == "jobs") table = jobs_table;
  if (request.command == "health") table = health_table;
  return print(send_request(arguments.sockets.front(), request), output, table);
}

}  // namespace triode

#include "triode/tools/switch/live.hpp"

#include <fmt/format.h>

#include <deque>
#include <nlohmann/json.hpp>
#include <set>

#include "triode/pcap_io/live_port.hpp"
#include "triode/tools/report/switch_report.hpp"

namespace triode {
namespace {

std::vector<std::string> distinct_interfaces(std::span<const PortSpec> ports) {
  std::set<Port> numbers;
  std::vector<std::string> names;
  for (const auto& [port, name] : ports) {
    if (!numbers.insert(port).second || std::ranges::find(names, name) != names.end()) {
      throw InputError{
          fmt::format("-i {}@{}: that port or interface is in use already; name each once",
                      port.value(), name)};
    }
    names.push_back(name);
  }
  return names;
}

}  // namespace

Report run_live(const SwitchConfig& config, std::span<const PortSpec> ports, Duration patience) {
  const std::vector<std::string> interfaces = distinct_interfaces(ports);
  await_interfaces(interfaces, patience);

  FramePool frames;
  EventLoop loop;
  loop.stop_on_signals();
  std::deque<LivePort> devices;
  Chip chip{loop, frames, config.chip};
  std::vector<ReportedPort> reported;
  for (const auto& [port, name] : ports) {
    LivePort& device = devices.emplace_back(loop, frames, chip.ingress(), port, name);
    chip.attach(port, device);
    reported.push_back({.port = port, .source = name, .device = device});
  }
  const std::vector<RunningJob> jobs = load_program(chip, config);

  log_note(fmt::format("ready: {} on {}", word_for(config.program, program_words),
                       fmt::join(interfaces, ", ")));
  loop.run();
  for (LivePort& device : devices) device.collect_kernel_drops();
  return switch_report(config.program, chip, reported, jobs);
}

}  // namespace triode

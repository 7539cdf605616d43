#include "triode/node/config/stored_defaults.hpp"

namespace triode {

Assignments assignments_of(const SwitchSettings& chip) {
  const ChipSpeeds& speeds = chip.speeds;
  Assignments all;
  append(all, "chip.",
         {fmt::format("clock={}Hz", speeds.clock.hertz),
          assignment("processing_engines", speeds.processing_engines),
          assignment("xtxn_issue_cycles", speeds.to_issue_xtxn.count),
          assignment("rmw_engines", speeds.rmw_engines.count),
          assignment("rmw_bytes_per_cycle", speeds.rmw_engines.bytes_per_cycle),
          assignment("packet_buffer_banks", speeds.packet_buffer.count),
          assignment("packet_buffer_bytes_per_cycle", speeds.packet_buffer.bytes_per_cycle),
          assignment("on_chip_latency", speeds.on_chip_latency),
          assignment("off_chip_latency", speeds.off_chip_latency),
          assignment("packet_buffer_latency", speeds.packet_buffer_latency),
          assignment("on_chip_memory", chip.on_chip_memory.bytes),
          assignment("head", chip.limits.head),
          assignment("local_memory", chip.limits.local_memory.bytes),
          assignment("xtxn_budget", chip.limits.xtxns),
          assignment("outstanding_xtxns", chip.limits.outstanding_xtxns),
          assignment("waiting_packets", chip.dispatch.waiting_packets),
          assignment("held_packets", chip.dispatch.held_packets)});
  return all;
}

Assignments assignments_of(const BridgeSettings& bridge) {
  Assignments all{assignment("bridge.ageing", bridge.ageing),
                  assignment("bridge.stations", bridge.stations),
                  assignment("bridge.hairpin", bridge.hairpin)};
  if (const auto& stp = bridge.stp) {
    append(all, "bridge.",
           {assignment("priority", stp->priority), assignment("hello_time", stp->hello_time),
            assignment("max_age", stp->max_age), assignment("forward_delay", stp->forward_delay)});
    if (stp->mac) all.push_back(assignment("bridge.mac", to_string(*stp->mac)));
  }
  return all;
}

void append(Assignments& all, std::string_view prefix, const Assignments& more) {
  for (const std::string& each : more) all.push_back(std::string{prefix} + each);
}

Settings with_defaults(const Settings& file, std::span<const std::string> defaults) {
  const std::vector<Settings> jobs = file.tables("job");
  Assignments needed;
  for (const std::string& each : defaults) {
    const std::string_view path = std::string_view{each}.substr(0, each.find('='));
    const std::size_t dot = path.rfind('.');
    const std::string_view table = dot == std::string_view::npos ? "" : path.substr(0, dot);
    const std::string_view key = path.substr(dot + 1);
    if (!table.starts_with("job")) {
      if (!(table.empty() ? file : file.table(table)).has(key)) needed.push_back(each);
      continue;
    }
    for (std::size_t place = 1; place <= jobs.size(); ++place) {
      const std::string own = fmt::format("job.{}", place);
      if ((table != "job" && table != own) || jobs[place - 1].has(key)) continue;
      // A lone job may be a table, which has no places.
      needed.push_back((jobs.size() > 1 ? own : "job") + each.substr(dot));
    }
  }
  return file.with(needed, "the stored default ");
}

}  // namespace triode

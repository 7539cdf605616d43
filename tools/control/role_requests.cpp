#include "triode/tools/control/role_requests.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "triode/tools/switch/appliance.hpp"

namespace triode {
namespace {

Report state_of(const Appliance& appliance, Jobs& jobs) {
  Report state{
      {"fabric", appliance.config().fabric},
      {"address", to_string(appliance.core().settings().address.value_or(SwitchAddress{}).ip)},
      {"roles", Report::array()},
      {"signposts", Report::array()}};
  const auto add_role = [&](JobId id, bool is_halted) {
    state["roles"].push_back(
        {{"job", id.value()}, {"config", jobs.config_of(id).text()}, {"halted", is_halted}});
  };
  for (const auto& [id, job] : jobs.roots()) add_role(id, job.root.latest_run().is_halted);
  for (const auto& [id, relay] : jobs.relays()) add_role(id, false);
  for (const auto& [id, signpost] : jobs.signposts()) {
    state["signposts"].push_back(
        {{"job", id.value()}, {"parked", !signpost.root}, {"baton", baton_report(signpost.baton)}});
  }
  return state;
}

Report drain_report(const Drain& drain) {
  return {{"drained", drain.is_settled && drain.behind.empty()},
          {"behind", to_string(drain.behind)},
          {"silent", to_string(drain.silent)},
          {"silent_count", drain.silent.size()},
          {"abandons_blocks", drain.abandons_blocks}};
}

}  // namespace

std::optional<Report> answer_role_request(const ControlRequest& request, Appliance& appliance,
                                          Jobs& jobs) {
  const std::string& command = request.command;
  const JobId id{request.job.value_or(0)};
  if (command == "show-roles") return state_of(appliance, jobs);
  if (command == "halt-job") return drain_report(jobs.root(id).halt(request.patience));
  if (command == "park-job") return Report{{"baton", baton_report(jobs.park(id))}};
  if (command == "resume-job") {
    jobs.root(id).resume();
  } else if (command == "check-role") {
    jobs.require_sound(JobConfig::parse(request.text));
  } else if (command == "take-role") {
    const JobConfig config = JobConfig::parse(request.text);
    jobs.add(config);
    if (config.is_root()) jobs.root(config.job.id).take_over(request.baton);
    log_note(fmt::format("job {} has a new plan", config.job.id.value()));
  } else if (command == "point-job") {
    if (jobs.signposts().contains(id))
      jobs.signposts().at(id).root = Ipv4Address::parse(request.text);
  } else {
    return std::nullopt;
  }
  return Report::object();
}

}  // namespace triode

#include "triode/tools/control/requests.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "triode/chip/control/sockets.hpp"
#include "triode/tools/control/role_requests.hpp"
#include "triode/tools/report/switch_report.hpp"
#include "triode/tools/report/tables_report.hpp"

namespace triode {
namespace {

constexpr Duration patience = std::chrono::seconds{10};

std::string encode(const ControlRequest& request) {
  Report line = new_report();
  line.update({{"command", request.command},
               {"first_slot", request.first_slot},
               {"settings", request.settings},
               {"text", request.text},
               {"baton", baton_report(request.baton)},
               {"patience_ns", request.patience.count()}});
  if (request.job) line["job"] = *request.job;
  if (request.table) line["table"] = *request.table;
  return to_json_text(line) + '\n';
}

ControlRequest decode(std::string_view text) {
  // Nesting is dropped as it is read, so that nothing recurses on it afterwards.
  const Report line = Report::parse(text, [](int depth, auto, auto&) { return depth <= 2; });
  if (line.at("version") != new_report().at("version")) {
    throw InputError{"the switch is of another version; use the `triode` that started it"};
  }
  ControlRequest request{.command = line.at("command"),
                         .first_slot = line.at("first_slot"),
                         .settings = line.at("settings"),
                         .text = line.value("text", ""),
                         .patience = Duration{line.value("patience_ns", Duration::rep{})}};
  if (line.contains("baton")) request.baton = baton_from(line.at("baton"));
  if (line.contains("job")) request.job = line.at("job").get<std::uint32_t>();
  if (line.contains("table")) request.table = line.at("table").get<std::string>();
  return request;
}

Jobs& jobs_of(const Appliance& appliance) {
  if (appliance.jobs() != nullptr) return *appliance.jobs();
  throw InputError{fmt::format(
      "this switch runs `{}`, which has no jobs; start it with --program aggregate and an address",
      appliance.program_name())};
}

JobId job_in(const ControlRequest& request) {
  if (!request.job) throw InputError{"name a job"};
  return JobId{*request.job};
}

Report show_counters(const ControlRequest& /*request*/, Appliance& appliance) {
  return switch_report(appliance);
}

Report show_tables(const ControlRequest& request, Appliance& appliance) {
  const Catalogue& catalogue = appliance.core().catalogue();
  if (!request.table) return {{"tables", tables_report(catalogue)}};
  return table_page(catalogue, *request.table, request.first_slot);
}

Report show_jobs(const ControlRequest& request, Appliance& appliance) {
  const auto only = request.job ? std::optional{job_in(request)} : std::nullopt;
  if (only) static_cast<void>(jobs_of(appliance).config_of(*only));  // which refuses an unknown one
  return {{"jobs", jobs_report(appliance, only)},
          {"partials", partials_report(appliance, only)},
          {"copiers", copiers_report(appliance, only)}};
}

Report changed(JobId job, std::string_view how, const ControlRequest& request) {
  log_note(fmt::format("job {} {}{}{}", job.value(), how, request.settings.empty() ? "" : ": ",
                       fmt::join(request.settings, " ")));
  return {{"job", job.value()}, {"outcome", how}};
}

Report add_job(const ControlRequest& request, Appliance& appliance) {
  const Settings blank = Settings::load(std::nullopt, {}).table("job");
  const JobConfig config = JobConfig::read(blank.with(request.settings));
  jobs_of(appliance).add(config);
  return changed(config.job.id, "added", request);
}

Report change_job(const ControlRequest& request, Appliance& appliance) {
  const Jobs::Change change = jobs_of(appliance).change(job_in(request), request.settings);
  return changed(job_in(request), change == Jobs::Change::run_kept ? "changed" : "replaced",
                 request);
}

Report remove_job(const ControlRequest& request, Appliance& appliance) {
  jobs_of(appliance).remove(job_in(request));
  return changed(job_in(request), "removed", request);
}

using Handler = Report (*)(const ControlRequest&, Appliance&);

constexpr auto handlers = std::to_array<Choice<Handler>>({{"counters", show_counters},
                                                          {"tables", show_tables},
                                                          {"jobs", show_jobs},
                                                          {"health", show_jobs},
                                                          {"add-job", add_job},
                                                          {"change-job", change_job},
                                                          {"remove-job", remove_job}});

Report carry_out(const ControlRequest& request, Appliance& appliance) {
  if (std::ranges::count(handlers, request.command, &Choice<Handler>::word) == 0) {
    if (auto answer = answer_role_request(request, appliance, jobs_of(appliance))) return *answer;
  }
  return choose(request.command, handlers)(request, appliance);
}

Report exchange(const std::filesystem::path& socket, const ControlRequest& request) {
  Report answer = Report::parse(ask(socket, encode(request), patience), nullptr, false);
  if (!answer.is_object() || !answer.contains("version")) {
    throw RunError{fmt::format("no switch's answer came from {}", socket.string())};
  }
  if (answer.contains("refusal")) throw InputError{answer.at("refusal").get<std::string>()};
  if (answer.contains("error")) throw RunError{answer.at("error").get<std::string>()};
  return answer;
}

}  // namespace

Report baton_report(const Baton& baton) {
  return {{"epoch", baton.epoch.value()},
          {"block", baton.block},
          {"stretch", baton.stretch},
          {"next_seq", baton.next_seq}};
}

Baton baton_from(const Report& report) {
  return {.epoch = Epoch{report.at("epoch").get<std::uint32_t>()},
          .block = report.at("block"),
          .stretch = report.at("stretch"),
          .next_seq = report.at("next_seq")};
}

Report send_request(const std::filesystem::path& socket, ControlRequest request) {
  Report answer = exchange(socket, request);
  for (Report next = answer.value("next", Report{}); !next.is_null();) {
    request.first_slot = next;
    Report page = exchange(socket, request);
    for (Report& entry : page.at("entries")) answer.at("entries").push_back(std::move(entry));
    next = page.at("next");
  }
  answer.erase("next");
  return answer;
}

std::optional<std::string> answer_request(std::string_view received, Appliance& appliance) {
  const std::size_t end = received.find('\n');
  if (end == std::string_view::npos) return std::nullopt;
  Report answer = new_report();
  try {
    const ControlRequest request = decode(received.substr(0, end));
    answer.update(carry_out(request, appliance));
  } catch (const InputError& error) {
    answer["refusal"] = error.what();
  } catch (const std::exception& error) {
    answer["error"] = error.what();
  } catch (...) {
    answer["error"] = Fault::of_current_exception().cause;  // from a program's own to_string
  }
  return to_json_text(answer) + '\n';
}

}  // namespace triode

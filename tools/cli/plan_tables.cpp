#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "triode/tools/cli/cells.hpp"
#include "triode/tools/cli/tables.hpp"

namespace triode {
namespace {

std::string figure(const Report& number, double unit = 1) {
  return fmt::format("{:.6g}", number.get<double>() / unit);
}

std::string megabytes(const Report& bytes) { return figure(bytes, 1e6); }
std::string or_dash(const Report& value) { return value.is_null() ? "-" : text(value); }

std::string ids(const Report& jobs) {
  return fmt::format("job{} {}", jobs.size() == 1 ? "" : "s",
                     fmt::join(jobs.get<std::vector<int>>(), ", "));
}

std::string jobs_of_plan(const Report& report) {
  const bool is_simulated = report.contains("simulated_ms");
  std::vector<Row> rows{{"job", "workers", "root", "window", "gap, us", "time, ms"}};
  if (is_simulated) rows[0].emplace_back("simulated");
  rows[0].emplace_back("limited by");
  std::string notes;
  for (const Report& job : report.at("jobs")) {
    Row& row = rows.emplace_back(
        Row{text(job.at("id")), text(job.at("workers")),
            fmt::format("{} ({})", text(job.at("root")), text(job.at("root_address"))),
            text(job.at("window")), figure(job.at("gap_ns"), 1e3), figure(job.at("predicted_ms"))});
    if (is_simulated) row.push_back(figure(job.at("simulated_ms")));
    row.push_back(text(job.at("limit")));
    if (!job.contains("store_and_forward")) continue;
    const Report& other = job.at("store_and_forward");
    notes += fmt::format(
        "job {} in the separate store-and-forward model: {} ms and {} hops, against {} and {} with "
        "no aggregation\n",
        text(job.at("id")), figure(other.at("ms")), text(other.at("hops")),
        figure(other.at("baseline_ms")), text(other.at("baseline_hops")));
  }
  return aligned(rows) + notes;
}

std::string roles_of_plan(const Report& report) {
  std::vector<Row> rows{
      {"node", "job", "role", "slots", "window", "inputs", "sends to", "copies", "results from"}};
  for (const Report& role : report.at("roles")) {
    Row& row = rows.emplace_back();
    for (const char* key :
         {"node", "job", "role", "slots", "window", "inputs", "parent", "copies", "feeder"}) {
      row.push_back(or_dash(role.at(key)));
    }
  }
  const std::size_t others = report.at("forwarders");
  if (others == 0) return aligned(rows);
  return aligned(rows) + (others == 1 ? "1 other switch only forwards\n"
                                      : fmt::format("{} other switches only forward\n", others));
}

std::string proof_of(const Report& plan) {
  if (!plan.contains("lower_bound_ms")) return "";
  if (plan.value("optimal", false)) return "proved optimal";
  const bool is_restricted = plan.at("restricted") == true && plan.at("algorithm") == "dina";
  return fmt::format("{}streaming time {} ms, {}lower bound {} ms, gap {}",
                     plan.at("stopped") == true ? "stopped at its limit; " : "",
                     figure(plan.at("streaming_ms")), is_restricted ? "restricted " : "",
                     figure(plan.at("lower_bound_ms")), percent(plan.at("gap")));
}

std::string steps_of(const Report& report) {
  std::string lines = report.at("removed").empty()
                          ? ""
                          : fmt::format("first: remove {}\n", ids(report.at("removed")));
  std::size_t number = 0;
  for (const Report& step : report.at("steps")) {
    lines += fmt::format(
        "step {}: {}move {}\n", ++number,
        step.at("paused").empty() ? "" : fmt::format("pause {}; ", ids(step.at("paused"))),
        ids(step.at("moved")));
  }
  return lines.empty() ? "nothing changes\n" : lines;
}

}  // namespace

std::string plan_table(const Report& report) {
  std::vector<Row> totals{
      {"predicted",
       fmt::format("{} ms for the slowest job; {} MB on links, {} MB into servers",
                   figure(report.at("predicted_ms")), megabytes(report.at("network_bytes")),
                   megabytes(report.at("server_bytes")))}};
  if (report.contains("simulated_ms")) {
    totals.push_back({"simulated", fmt::format("{} ms; {} MB on links, joining included",
                                               figure(report.at("simulated_ms")),
                                               megabytes(report.at("simulated_bytes")))});
  }
  const std::string proof = proof_of(report);
  totals.push_back(
      {"planner", fmt::format("{}, with `{}` trees for results{}{}", text(report.at("algorithm")),
                              text(report.at("trees")), proof.empty() ? "" : "; ", proof)});
  return jobs_of_plan(report) + '\n' + roles_of_plan(report) + '\n' + aligned(totals) +
         (report.contains("steps") ? '\n' + steps_of(report) : "");
}

std::string comparison_table(const Report& report) {
  const Report& plans = report.at("plans");
  const bool is_simulated =
      std::ranges::any_of(plans, [](const Report& plan) { return plan.contains("simulated_ms"); });
  std::vector<Row> rows{{"algorithm", "time, ms"}};
  if (is_simulated) rows[0].emplace_back("simulated");
  rows[0].insert(rows[0].end(), {"links, MB", "servers, MB", "planning, ms", "note"});
  for (const Report& plan : plans) {
    Row& row = rows.emplace_back(Row{text(plan.at("algorithm"))});
    if (plan.contains("refusal")) {
      row.resize(rows[0].size() - 1, "-");
      row.push_back("refused: " + text(plan.at("refusal")));
      continue;
    }
    row.push_back(figure(plan.at("predicted_ms")));
    if (is_simulated) row.push_back(figure(plan.at("simulated_ms")));
    row.insert(row.end(), {megabytes(plan.at("network_bytes")), megabytes(plan.at("server_bytes")),
                           fmt::format("{:.1f}", plan.at("planning_ms").get<double>())});
    if (const std::string proof = proof_of(plan); !proof.empty()) row.push_back(proof);
  }
  return aligned(rows);
}

std::string steiner_table(const Report& report) {
  const Report& bound = report.at("lower_bound");
  std::string lines = fmt::format(
      "cost {}, in {} edges that join {} terminals; {}\n", text(report.at("cost")),
      report.at("edges").size(), text(report.at("terminals")),
      bound.is_null() ? "too large for the relaxation, so found by local search, with no bound"
                      : "lower bound " + text(bound));
  for (const Report& edge : report.at("edges"))
    lines += fmt::format("{} {}\n", text(edge.at(0)), text(edge.at(1)));
  return lines;
}

std::string topology_table(const Report& report) {
  std::vector<Row> rows{{"name", "kind", "component"}};
  for (const Report& node : report.at("names"))
    rows.push_back({text(node.at("name")), text(node.at("kind")), text(node.at("component"))});
  return aligned(rows) + '\n' +
         aligned(
             {{"format", text(report.at("format"))},
              {"nodes", text(report.at("nodes"))},
              {"links", fmt::format("{}, with {} parallel ones merged and {} self-loops dropped",
                                    text(report.at("links")), text(report.at("parallel_links")),
                                    text(report.at("self_loops")))},
              {"components", text(report.at("components"))}});
}

std::string plan_change_table(const Report& report) {
  std::vector<Row> rows{{"job", "root", "window", "halted for"}};
  for (const Report& job : report.at("jobs")) {
    rows.push_back({text(job.at("id")),
                    fmt::format("{} ({})", text(job.at("root")), text(job.at("root_address"))),
                    text(job.at("window")),
                    job.at("changed") == true ? text(job.at("halted_ms")) + " ms" : "unchanged"});
  }
  return steps_of(report) + '\n' + aligned(rows);
}

}  // namespace triode

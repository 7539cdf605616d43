// The tables of `triode plan` and `triode ctl apply`.

#include "triode/tools/cli/tables/tables.hpp"

namespace triode {
namespace {

std::string figure(double number) { return fmt::format("{:.6g}", number); }

std::string megabytes(std::uint64_t bytes) { return figure(static_cast<double>(bytes) / 1e6); }

std::string ids(const std::vector<JobId>& jobs) {
  std::string list;
  for (const JobId job : jobs) list += (list.empty() ? "" : ", ") + cell(job);
  return (jobs.size() == 1 ? "job " : "jobs ") + list;
}

std::string jobs_of_plan(const PlanReport& report) {
  std::vector<Row> rows{{"job", "workers", "root", "window", "gap, us", "time, ms"}};
  if (report.simulated_ms) rows[0].emplace_back("simulated");
  rows[0].emplace_back("limited by");
  std::string notes;
  for (const PlannedJob& job : report.jobs) {
    Row& row = rows.emplace_back(
        cells(job.id, job.workers, fmt::format("{} ({})", job.root, job.root_address), job.window,
              figure(reported_microseconds(job.gap_ns)), figure(job.predicted_ms)));
    if (job.simulated_ms) row.push_back(figure(*job.simulated_ms));
    row.push_back(job.limit);
    if (!job.store_and_forward) continue;
    const auto& [ms, hops, baseline_ms, baseline_hops] = *job.store_and_forward;
    notes += fmt::format(
        "job {} in the separate store-and-forward model: {} ms and {} hops, against {} and {} with "
        "no aggregation\n",
        cell(job.id), figure(ms), hops, figure(baseline_ms), baseline_hops);
  }
  return aligned(rows) + notes;
}

std::string roles_of_plan(const PlanReport& report) {
  std::vector<Row> rows{
      {"node", "job", "role", "slots", "window", "inputs", "sends to", "copies", "results from"}};
  for (const PlannedRole& each : report.roles) {
    rows.push_back(cells(each.node, each.job, each.role, each.slots, each.window, each.inputs,
                         each.parent, each.copies, each.feeder));
  }
  const std::size_t others = report.forwarders;
  if (others == 0) return aligned(rows);
  return aligned(rows) + (others == 1 ? "1 other switch only forwards\n"
                                      : fmt::format("{} other switches only forward\n", others));
}

std::string bounds_of(const PlanReport& plan) {
  if (!plan.bounds) return "";
  const PlanReport::Bounds& bounds = *plan.bounds;
  if (bounds.optimal.value_or(false)) return "proved optimal";
  return fmt::format("{}streaming time {} ms, {}lower bound {} ms, gap {}",
                     bounds.stopped ? "stopped at its limit; " : "", figure(plan.streaming_ms),
                     bounds.restricted && plan.algorithm == "dina" ? "restricted " : "",
                     figure(bounds.lower_bound_ms), percent(bounds.gap));
}

std::string steps_of(const std::vector<JobId>& removed,
                     const std::vector<Reconfiguration::Step>& steps) {
  std::string lines = removed.empty() ? "" : fmt::format("first: remove {}\n", ids(removed));
  for (std::size_t number = 0; const auto& [paused, moved] : steps) {
    lines += fmt::format("step {}: {}move {}\n", ++number,
                         paused.empty() ? "" : fmt::format("pause {}; ", ids(paused)), ids(moved));
  }
  return lines.empty() ? "nothing changes\n" : lines;
}

}  // namespace

std::string plan_table(const PlanReport& report) {
  std::vector<Row> totals{
      {"predicted", fmt::format("{} ms for the slowest job; {} MB on links, {} MB into servers",
                                figure(report.predicted_ms), megabytes(report.network_bytes),
                                megabytes(report.server_bytes))}};
  if (report.simulated_ms && report.simulated_bytes) {
    totals.push_back({"simulated", fmt::format("{} ms; {} MB on links, joining included",
                                               figure(*report.simulated_ms),
                                               megabytes(*report.simulated_bytes))});
  }
  totals.push_back(
      {"planner", fmt::format("{}, with `{}` trees for results{}{}", report.algorithm, report.trees,
                              report.bounds ? "; " : "", bounds_of(report))});
  return jobs_of_plan(report) + '\n' + roles_of_plan(report) + '\n' + aligned(totals) +
         (report.removed && report.steps ? '\n' + steps_of(*report.removed, *report.steps) : "");
}

std::string comparison_table(const ComparisonReport& report) {
  const bool is_simulated = std::ranges::any_of(
      report.plans, [](const auto& entry) { return entry.plan && entry.plan->simulated_ms; });
  std::vector<Row> rows{{"algorithm", "time, ms"}};
  if (is_simulated) rows[0].emplace_back("simulated");
  rows[0].insert(rows[0].end(), {"links, MB", "servers, MB", "planning, ms", "note"});
  for (const auto& [algorithm, plan, refusal] : report.plans) {
    Row& row = rows.emplace_back(Row{algorithm});
    if (!plan) {
      row.resize(rows[0].size() - 1, "-");
      row.push_back("refused: " + cell(refusal));
      continue;
    }
    row.push_back(figure(plan->predicted_ms));
    if (plan->simulated_ms) row.push_back(figure(*plan->simulated_ms));
    row.insert(row.end(), {megabytes(plan->network_bytes), megabytes(plan->server_bytes),
                           fmt::format("{:.1f}", plan->planning_ms.value_or(0))});
    if (plan->bounds) row.push_back(bounds_of(*plan));
  }
  return aligned(rows);
}

std::string steiner_table(const SteinerReport& report) {
  std::string lines = fmt::format(
      "cost {}, in {} edges that join {} terminals; {}\n", scalar_text(report.cost),
      report.edges.size(), report.terminals,
      report.lower_bound ? "lower bound " + cell(report.lower_bound)
                         : "too large for the relaxation, so found by local search, with no bound");
  for (const auto& [from, to] : report.edges) lines += fmt::format("{} {}\n", from, to);
  return lines;
}

std::string topology_table(const TopologyReport& report) {
  std::vector<Row> rows{{"name", "kind", "component"}};
  for (const auto& node : report.names) rows.push_back(cells(node.name, node.kind, node.component));
  return aligned(rows) + '\n' +
         aligned(
             {{"format", report.format},
              {"nodes", cell(report.nodes)},
              {"links", fmt::format("{}, with {} parallel ones merged and {} self-loops dropped",
                                    report.links, report.parallel_links, report.self_loops)},
              {"components", cell(report.components)}});
}

std::string apply_table(const ApplyReport& report) {
  std::vector<Row> rows{{"job", "root", "window", "halted for"}};
  for (const auto& job : report.jobs) {
    rows.push_back(cells(job.id, fmt::format("{} ({})", job.root, job.root_address), job.window,
                         job.changed ? cell(job.halted_ms) + " ms" : "unchanged"));
  }
  return steps_of(report.removed, report.steps) + '\n' + aligned(rows);
}

}  // namespace triode

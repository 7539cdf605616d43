// The tables of inference and of computing in the network.

#include "triode/tools/cli/tables/tables.hpp"

namespace triode {
namespace {

std::string decimal(std::optional<double> number, int places) {
  return number ? fmt::format("{:.{}f}", *number, places) : "-";
}

std::string noise_table(const std::vector<InferRun>& runs) {
  std::map<double, std::vector<double>> by_noise;
  for (const InferRun& run : runs)
    by_noise[run.noise.value_or(0)].push_back(100 * run.accuracy.value_or(0));
  std::vector<Row> rows{{"noise", "seeds", "accuracy, %", "least", "most"}};
  for (const auto& [noise, each] : by_noise) {
    const double mean =
        std::accumulate(each.begin(), each.end(), 0.0) / static_cast<double>(each.size());
    rows.push_back({fmt::format("{:g}", noise), std::to_string(each.size()), decimal(mean, 2),
                    decimal(std::ranges::min(each), 2), decimal(std::ranges::max(each), 2)});
  }
  return aligned(rows);
}

std::string work_of(const FlowReport& flow) {
  if (!flow.route) return "the model " + cell(flow.model);
  std::string steps;
  for (const auto& [operation, site] : flow.route->chain)
    steps += fmt::format("{}{} at {}", steps.empty() ? "" : ", ", operation, site);
  return steps;
}

}  // namespace

std::string inference_table(const InferReport& report) {
  constexpr std::size_t max_shown = 20;
  const InferRun& run = report.runs.front();
  const auto [mean, p50, p99] = run.latency_us.value_or(TimeSummary{});
  const std::span outputs{report.first_outputs};
  std::vector<Row> rows{
      {"model", report.model},
      {"images", cell(report.images)},
      {"datapath", fmt::format("{} cycles, {} us", report.cycles, report.datapath_us)},
      {"latency", fmt::format("mean {} us, p50 {}, p99 {}; {}", mean, p50, p99,
                              report.live ? "live" : "in virtual time")},
      {"image 0",
       fmt::format("{}{}", fmt::join(outputs.first(std::min(outputs.size(), max_shown)), " "),
                   outputs.size() > max_shown ? " ..." : "")}};
  if (run.resent > 0) rows.push_back({"sent again", cell(run.resent)});
  if (!run.accuracy) return aligned(rows);
  if (report.runs.size() > 1) return aligned(rows) + '\n' + noise_table(report.runs);
  rows.push_back(
      {"accuracy", fmt::format("{:.2f}%: {} right", 100 * *run.accuracy, cell(run.correct))});
  return aligned(rows);
}

std::string serving_table(const ServingReport& report) {
  std::vector<Row> rows{{"load, Mbit/s", "accelerator", "utilisation", "mean, ms", "p99, ms",
                         "ratio", "J a request", "J if always on"}};
  for (const auto& point : report.points) {
    rows.push_back({cell(point.load_mbps), point.accelerator, percent(point.utilisation),
                    decimal(point.serve_ms.mean, 3), decimal(point.serve_ms.p99, 3),
                    decimal(point.ratio, 1), fmt::format("{:.3g}", point.energy_j),
                    fmt::format("{:.3g}", point.always_on_energy_j)});
  }
  return aligned(rows) +
         fmt::format(
             "\nA model, and no measurement: {} runs of {} requests. A ratio is of serve times, "
             "to\n"
             "those of {}, averaged over the models. Above 100%, times grow with a run's length.\n",
             report.runs, report.requests, report.points.front().accelerator);
}

std::string requests_table(const ScenarioReport& report) {
  if (report.requests.empty()) return "";
  std::vector<Row> rows{{"from", "to", "results", "mean, us", "p99, us", "computing"}};
  for (const FlowReport& flow : report.requests) {
    const FlowReport::Results got = flow.results.value_or(FlowReport::Results{});
    rows.push_back(
        {flow.from, flow.to,
         fmt::format("{} of {}{}", got.received, got.sent, got.verified ? ", verified" : ""),
         decimal(flow.mean_us(), 1), got.latency_us ? decimal(got.latency_us->p99, 1) : "-",
         work_of(flow)});
  }
  return aligned(rows) + '\n';
}

std::string fibre_table(const FibreReport& report) {
  const auto& alone = report.servers_alone;
  const bool is_simulated = report.requests.front().results.has_value();
  std::vector<Row> rows{{"from", "to", "latency, us", "servers alone", "computing"}};
  for (std::size_t index = 0; const FlowReport& flow : report.requests) {
    rows.push_back({flow.from, flow.to, decimal(flow.mean_us(), 1),
                    alone ? decimal(alone->requests[index++].mean_us(), 1) : "-", work_of(flow)});
  }
  const auto mean = [&](const FibrePlacement& placement) {
    return decimal(is_simulated ? placement.simulated_us : placement.predicted_us, 1);
  };
  rows.push_back({"mean", "", mean(report), alone ? mean(*alone) : "-",
                  is_simulated ? "simulated, packet by packet" : "predicted, with no queueing"});
  return aligned(rows);
}

}  // namespace triode

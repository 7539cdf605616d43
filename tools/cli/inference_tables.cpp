#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "triode/tools/cli/cells.hpp"
#include "triode/tools/cli/tables.hpp"

namespace triode {
namespace {

constexpr std::size_t most_outputs_shown = 20;

std::string decimal(const Report& number, int places) {
  return number.is_null() ? "-" : fmt::format("{:.{}f}", number.get<double>(), places);
}

std::string noise_table(const Report& runs) {
  std::map<double, std::vector<double>> by_noise;
  for (const Report& run : runs)
    by_noise[run.at("noise")].push_back(100 * run.at("accuracy").get<double>());
  std::vector<Row> rows{{"noise", "seeds", "accuracy, %", "least", "most"}};
  for (const auto& [noise, each] : by_noise) {
    const double mean =
        std::accumulate(each.begin(), each.end(), 0.0) / static_cast<double>(each.size());
    rows.push_back({fmt::format("{:g}", noise), std::to_string(each.size()), decimal(mean, 2),
                    decimal(std::ranges::min(each), 2), decimal(std::ranges::max(each), 2)});
  }
  return aligned(rows);
}

std::string work_of(const Report& flow) {
  if (flow.contains("model")) return "the model " + text(flow.at("model"));
  std::vector<std::string> steps;
  for (const Report& step : flow.at("chain")) {
    steps.push_back(fmt::format("{} at {}", text(step.at("operation")), text(step.at("site"))));
  }
  return fmt::format("{}", fmt::join(steps, ", "));
}

// As simulated, if it was.
Report microseconds_of(const Report& flow) {
  if (!flow.contains("latency_us")) return flow.at("predicted_us");
  return flow.at("latency_us").is_null() ? Report() : flow.at("latency_us").at("mean");
}

}  // namespace

std::string inference_table(const Report& report) {
  const Report& latency = report.at("latency_us");
  std::vector<int> outputs = report.at("first_outputs");
  const char* more = outputs.size() > most_outputs_shown ? " ..." : "";
  outputs.resize(std::min(outputs.size(), most_outputs_shown));
  std::vector<Row> rows{
      {"model", text(report.at("model"))},
      {"images", text(report.at("images"))},
      {"datapath",
       fmt::format("{} cycles, {} us", text(report.at("cycles")), text(report.at("datapath_us")))},
      {"latency", fmt::format("mean {} us, p50 {}, p99 {}; {}", text(latency.at("mean")),
                              text(latency.at("p50")), text(latency.at("p99")),
                              report.at("live") == true ? "live" : "in virtual time")},
      {"image 0", fmt::format("{}{}", fmt::join(outputs, " "), more)}};
  if (report.at("resent") > 0) rows.push_back({"sent again", text(report.at("resent"))});
  if (report.at("accuracy").is_null()) return aligned(rows);
  if (report.at("runs").size() > 1) return aligned(rows) + '\n' + noise_table(report.at("runs"));
  rows.push_back(
      {"accuracy", fmt::format("{:.2f}%: {} right", 100 * report.at("accuracy").get<double>(),
                               text(report.at("correct")))});
  return aligned(rows);
}

std::string serving_table(const Report& report) {
  std::vector<Row> rows{{"load, Mbit/s", "accelerator", "utilisation", "mean, ms", "p99, ms",
                         "ratio", "J a request", "J if always on"}};
  for (const Report& point : report.at("points")) {
    rows.push_back({text(point.at("load_mbps")), text(point.at("accelerator")),
                    percent(point.at("utilisation")), decimal(point.at("serve_ms").at("mean"), 3),
                    decimal(point.at("serve_ms").at("p99"), 3), decimal(point.at("ratio"), 1),
                    fmt::format("{:.3g}", point.at("energy_j").get<double>()),
                    fmt::format("{:.3g}", point.at("always_on_energy_j").get<double>())});
  }
  return aligned(rows) +
         fmt::format(
             "\nA model, and no measurement: {} runs of {} requests. A ratio is of serve times, "
             "to\n"
             "those of {}, averaged over the models. Above 100%, times grow with a run's length.\n",
             text(report.at("runs")), text(report.at("requests")),
             text(report.at("points").front().at("accelerator")));
}

std::string requests_table(const Report& report) {
  if (report.at("requests").empty()) return "";
  std::vector<Row> rows{{"from", "to", "results", "mean, us", "p99, us", "computing"}};
  for (const Report& flow : report.at("requests")) {
    const Report& latency = flow.at("latency_us");
    rows.push_back({text(flow.at("from")), text(flow.at("to")),
                    fmt::format("{} of {}{}", text(flow.at("received")), text(flow.at("sent")),
                                flow.at("verified") == true ? ", verified" : ""),
                    decimal(microseconds_of(flow), 1),
                    latency.is_null() ? "-" : decimal(latency.at("p99"), 1), work_of(flow)});
  }
  return aligned(rows) + '\n';
}

std::string fibre_table(const Report& report) {
  const Report& alone = report.at("servers_alone");
  const bool is_simulated = report.at("requests").front().contains("latency_us");
  std::vector<Row> rows{{"from", "to", "latency, us", "servers alone", "computing"}};
  for (std::size_t index = 0; const Report& flow : report.at("requests")) {
    rows.push_back(
        {text(flow.at("from")), text(flow.at("to")), decimal(microseconds_of(flow), 1),
         alone.is_null() ? "-" : decimal(microseconds_of(alone.at("requests")[index++]), 1),
         work_of(flow)});
  }
  const char* mean = is_simulated ? "simulated_us" : "predicted_us";
  rows.push_back({"mean", "", decimal(report.at(mean), 1),
                  alone.is_null() ? "-" : decimal(alone.at(mean), 1),
                  is_simulated ? "simulated, packet by packet" : "predicted, with no queueing"});
  return aligned(rows);
}

}  // namespace triode

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "triode/tools/cli/cells.hpp"
#include "triode/tools/cli/tables.hpp"

namespace triode {
namespace {

constexpr std::size_t most_ranks_shown = 16;

std::string names(const Report& list) {
  constexpr std::size_t most_shown = 8;
  if (list.size() > most_shown) {
    return fmt::format("{} and {} more", text(list.front()), list.size() - 1);
  }
  return fmt::format("{}", fmt::join(list.get<std::vector<std::string>>(), ", "));
}

std::string mean_of(const Report& times) { return times.is_null() ? "-" : text(times.at("mean")); }

// Of many ranks, those that kept the least.
std::string ranks_table(const Report& job) {
  std::vector<const Report*> ranks;
  for (const Report& rank : job.at("ranks")) ranks.push_back(&rank);
  const std::size_t hidden = ranks.size() - std::min(ranks.size(), most_ranks_shown);
  if (hidden > 0) {
    std::ranges::sort(ranks, {}, [](const Report* rank) {
      return std::pair{rank->at("contribution").get<double>(), rank->at("rank").get<int>()};
    });
  }
  std::vector<Row> rows{{"rank", "host", "step, ms", "gradients kept", "pauses", "steps left out"}};
  for (const Report* rank : std::span{ranks}.first(ranks.size() - hidden)) {
    const auto count = [&](const char* key) {
      return rank->contains(key) ? std::to_string(rank->at(key).size()) : "-";
    };
    rows.push_back({text(rank->at("rank")), text(rank->at("host")),
                    rank->at("crashed") == true ? "crashed" : mean_of(rank->at("iteration_ms")),
                    percent(rank->at("contribution")), count("pauses"), count("left_out")});
  }
  return aligned(rows) +
         (hidden > 0 ? fmt::format("and {} that kept as much or more\n", hidden) : "");
}

std::string job_table(const Report& job) {
  const std::string heading =
      fmt::format("job {}: {} workers all-reduce {:g} MB in each of {} steps, under `{}`\n",
                  text(job.at("id")), text(job.at("workers")), job.at("bytes").get<double>() / 1e6,
                  text(job.at("iterations")), text(job.at("policy")));
  const Report& times = job.at("iteration_ms");
  if (times.is_null()) return heading + "it did not finish\n";

  const Report& partials = job.at("partials");
  const char* checked = job.at("payload") == "values"
                            ? "verified: sums and contributors"
                            : "verified: contributors; packets carried lengths only";
  std::vector<Row> rows{
      {"step time", fmt::format("mean {} ms, p50 {}, p99 {}", text(times.at("mean")),
                                text(times.at("p50")), text(times.at("p99")))},
      {"gradients kept", percent(job.at("contribution"))},
      {"results", job.at("verified") == true ? checked : "WRONG"},
      {"roles",
       fmt::format(
           "root {}{}{}; window {}{}; quorum {}", text(job.at("root")),
           partials.empty() ? "" : "; partials " + names(partials),
           job.at("copiers") == partials
               ? ""
               : "; copiers " + (job.at("copiers").empty() ? "none" : names(job.at("copiers"))),
           text(job.at("window")),
           job.at("gap_ns") == 0
               ? ""
               : fmt::format("; gap {:g} us", job.at("gap_ns").get<double>() / 1e3),
           text(job.at("quorum")))}};
  if (const Report& detection = job.at("detection_ms"); !detection.is_null()) {
    rows.push_back({"detection", fmt::format("mean {} ms, of {}", mean_of(detection),
                                             text(detection.at("count")))});
  }
  return heading + aligned(rows) + '\n' + ranks_table(job);
}

std::string estimate(const Report& row, const std::string& column, double scale) {
  if (row.at(column).is_null()) return "-";
  const double mean = row.at(column).get<double>();
  if (row.at(column + "_low").is_null()) return fmt::format("{:.1f}", scale * mean);
  return fmt::format("{:.1f} ({:.1f} to {:.1f})", scale * mean,
                     scale * row.at(column + "_low").get<double>(),
                     scale * row.at(column + "_high").get<double>());
}

}  // namespace

std::string scenario_table(const Report& report) {
  std::string lines;
  for (const Report& job : report.at("jobs")) lines += job_table(job) + '\n';
  lines += requests_table(report);
  for (const Report& flow : report.at("traffic")) {
    lines += fmt::format("traffic from {} to {}: {} of {} packets had arrived by the end\n",
                         text(flow.at("from")), text(flow.at("to")), text(flow.at("received")),
                         text(flow.at("sent")));
  }
  return lines +
         fmt::format(
             "{}{}, seed {}: links carried {:.6g} MB; {} frames lost, {} dropped "
             "by full queues\n",
             report.at("live") == true ? "live" : "in virtual time",
             report.at("jobs").empty() ? "" : fmt::format(", plan `{}`", text(report.at("plan"))),
             text(report.at("seed")), report.at("network_bytes").get<double>() / 1e6,
             text(report.at("lost_frames")), text(report.at("queue_drops")));
}

std::string sweep_table(const Report& report) {
  const Report& points = report.at("points");
  Row keys;
  for (const Report& axis : report.at("varied")) keys.push_back(axis.at("key"));
  const auto is_of_another_job = [&](const Report& row) {
    return !row.at("job").is_null() && row.at("job") != 1;
  };
  if (std::ranges::any_of(points, is_of_another_job)) keys.emplace_back("job");
  std::vector<Row> rows{keys};
  rows[0].insert(rows[0].end(),
                 {"steps", "step time, ms", "gradients kept, %", "all links, MB", "status"});
  for (const Report& point : points) {
    Row& row = rows.emplace_back();
    for (const std::string& key : keys) row.push_back(text(point.at(key)));
    const std::string error = point.at("error");
    row.insert(row.end(),
               {text(point.at("steps")), estimate(point, "iteration_ms", 1),
                estimate(point, "contribution", 100), estimate(point, "network_bytes", 1e-6),
                text(point.at("status")) + (error.empty() ? "" : ": ") +
                    error.substr(0, error.find('\n'))});
  }
  const bool awaits_shards = report.at("pending") > 0;
  return aligned(rows) +
         (awaits_shards ? fmt::format("\n{} runs of other shards are still to come.",
                                      text(report.at("pending")))
                        : "") +
         fmt::format("\n{} summary.csv and runs.csv are in {}\n",
                     report.at("seeds") > 1 ? "Intervals are 95%, over the seeds."
                                            : "Intervals need two --seeds or more.",
                     text(report.at("folder")));
}

std::string lab_up_table(const Report& report) {
  std::vector<Row> rows{{"node", "kind", "address"}};
  for (const Report& node : report.at("nodes")) {
    rows.push_back({text(node.at("name")), text(node.at("kind")), text(node.at("address"))});
  }
  std::string lines = aligned(rows) + '\n';
  for (const Report& job : report.at("jobs")) {
    lines +=
        fmt::format("job {} has its root at {} ({}), and its ranks on {}\n", text(job.at("id")),
                    text(job.at("address")), text(job.at("root")), names(job.at("hosts")));
  }
  return lines + fmt::format("The MTU is {}. Control sockets are in {}\n", text(report.at("mtu")),
                             text(report.at("folder")));
}

std::string lab_down_table(const Report& report) {
  std::vector<Row> rows{{"switch", "frames in", "frames out"}};
  for (const auto& [name, box] : report.at("switches").items()) {
    rows.push_back({name, text(box.at("frames_in")), text(box.at("frames_out"))});
  }
  return (rows.size() > 1 ? aligned(rows) : "") +
         fmt::format("'{}' is down\n", text(report.at("name")));
}

}  // namespace triode

#include "triode/tools/analysis/analyze.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "triode/tools/analysis/records_file.hpp"
#include "triode/tools/analysis/steps_file.hpp"
#include "triode/tools/analysis/summary.hpp"
#include "triode/tools/switch/outputs.hpp"
#include "triode/tools/switch/recording.hpp"

namespace triode {
namespace {

class SummaryAndFile final : public Findings {
 public:
  void on_generation(const GenerationRecord& record) override {
    summary.on_generation(record);
    if (csv) csv->on_generation(record);
    if (steps) steps->on_generation(record);
  }
  void on_episode(const Episode& episode) override { summary.on_episode(episode); }

  Summary summary;
  std::optional<RecordsFile> csv;
  std::optional<StepsFile> steps;
};

// A recording's config only helps, so one that cannot be read is no error.
AnalysisSettings settings_for(const AnalysisPlan& plan, const MergedCaptures& captures,
                              std::vector<std::string>& caveats) {
  AnalysisSettings settings{.disorder = std::chrono::seconds{2}};
  for (std::size_t input = 0; input < plan.captures.size(); ++input) {
    try {
      const auto recording = Recording::in(captures.reader(input));
      if (!recording) continue;
      AnalysisSettings recorded = SwitchConfig::load(recording->config).analysis_settings();
      settings.udp_ports.merge(recorded.udp_ports);
      settings.hints.merge(recorded.hints);
    } catch (const InputError&) {
      caveats.push_back(fmt::format("the config in {} cannot be read, and is not used",
                                    captures.reader(input).stream().name()));
    }
  }
  settings.udp_ports.insert(plan.udp_ports.begin(), plan.udp_ports.end());
  settings.threshold = plan.threshold;
  return settings;
}

}  // namespace

Report analyze(const AnalysisPlan& plan) {
  MergedCaptures captures{plan.captures};
  const Time origin = captures.first_time().value_or(Time{});
  SummaryAndFile findings;
  FilesInUse files;
  for (const std::string& capture : plan.captures) files.add_input(capture);
  if (plan.csv) {
    files.add_output("--csv", *plan.csv);
    findings.csv.emplace(*plan.csv);
  }
  if (plan.steps) {
    files.add_output("--steps", *plan.steps);
    findings.steps.emplace(*plan.steps);
  }

  std::vector<std::string> caveats;
  const AnalysisSettings settings = settings_for(plan, captures, caveats);
  Analysis analysis{settings, findings};
  FramePool frames;
  std::uint64_t frame_count = 0;
  captures.for_each_frame(
      [&](std::size_t /*input*/, const CapturedFrame& captured) {
        ++frame_count;
        if (captured.link != ethernet_link || captured.bytes.size() > max_frame_size) return;
        analysis.observe(captured.time, frames.frame(captured.bytes));
      },
      plan.on_progress);
  const std::vector<JobConclusion> conclusions = analysis.finish();
  if (findings.csv) findings.csv->file().commit();
  if (findings.steps) findings.steps->commit();

  Report jobs = findings.summary.report(conclusions, origin);
  if (analysis.misplaced() > 0) {
    caveats.push_back(fmt::format(
        "{} datagrams are far out of time order, so lateness may be wrong; run `reordercap` first",
        analysis.misplaced()));
  }
  if (analysis.unreadable() > 0) {
    caveats.push_back(fmt::format(
        "{} datagrams are snapped too short to read; capture at least 96 bytes of each frame",
        analysis.unreadable()));
  } else if (jobs.empty()) {
    caveats.push_back(fmt::format(
        "no gradients were found; for a plain job on a UDP port other than {}, give --port",
        fmt::join(settings.udp_ports, " or ")));
  }
  Report report = new_report();
  report.update({{"frames", frame_count},
                 {"start_ns", std::to_string(origin.time_since_epoch().count())},
                 {"caveats", caveats},
                 {"jobs", std::move(jobs)}});
  if (!captures.cuts().empty()) report["error"] = captures.cuts();
  return report;
}

}  // namespace triode

#include "triode/tools/analysis/analyze.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "triode/tools/analysis/records_file.hpp"
#include "triode/tools/analysis/steps_file.hpp"
#include "triode/tools/analysis/summary.hpp"
#include "triode/tools/report/cut_input.hpp"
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

  [[nodiscard]] std::vector<SafeFile*> files() {
    std::vector<SafeFile*> all;
    if (csv) all.push_back(&csv->file());
    if (steps) all.push_back(&steps->file());
    return all;
  }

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

struct FrameCounts {
  std::uint64_t all = 0;
  std::uint64_t unstamped = 0;
  std::uint64_t not_ethernet = 0;
};

void add_caveats(const FrameCounts& counts, const Analysis& analysis,
                 std::vector<std::string>& caveats) {
  const auto add = [&](std::uint64_t count, std::string_view text) {
    if (count > 0) caveats.push_back(fmt::format("{} {}", count, text));
  };
  add(analysis.misplaced(),
      "datagrams are far out of time order, so lateness may be wrong; run `reordercap` first");
  add(counts.unstamped,
      "frames have no timestamp, or one out of range, and count at a neighbour's time");
  add(counts.not_ethernet, "frames are left out, as their link type cannot be made Ethernet");
  add(analysis.unsorted(),
      "datagrams are left out, as their job's id is in use at too many switches; split the capture "
      "by address");
  add(analysis.unreadable(),
      "datagrams are snapped too short to read; capture at least 96 bytes of each frame");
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
  FrameCounts counts;
  captures.for_each_frame(
      [&](std::size_t /*input*/, const CapturedFrame& captured) {
        ++counts.all;
        if (!captured.is_stamped) ++counts.unstamped;
        if (captured.link != ethernet_link) ++counts.not_ethernet;
        if (captured.link != ethernet_link || captured.bytes.size() > max_frame_size) return;
        analysis.observe(captured.time, frames.frame(captured.bytes));
      },
      plan.on_progress);
  const std::vector<JobConclusion> conclusions = analysis.finish();
  const bool is_cut = !captures.cuts().empty();
  const std::string error = is_cut ? spare_older_outputs(captures.cuts(), findings.files()) : "";
  if (findings.csv) findings.csv->file().commit();
  if (findings.steps) findings.steps->commit();

  Report jobs = findings.summary.report(conclusions, origin);
  add_caveats(counts, analysis, caveats);
  if (jobs.empty() && analysis.unreadable() == 0) {
    caveats.push_back(fmt::format(
        "no gradients were found; for a plain job on a UDP port other than {}, give --port",
        fmt::join(settings.udp_ports, " or ")));
  }
  Report report = new_report();
  report.update({{"frames", counts.all},
                 {"unstamped_frames", counts.unstamped},
                 {"start_ns", std::to_string(origin.time_since_epoch().count())},
                 {"caveats", caveats},
                 {"jobs", std::move(jobs)}});
  if (is_cut) report["error"] = error;
  return report;
}

}  // namespace triode

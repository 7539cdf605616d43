#include "triode/node/replay/analyze.hpp"

#include <fmt/ranges.h>

#include "triode/node/programs/catalogue.hpp"
#include "triode/node/recording/recording.hpp"
#include "triode/node/replay/cut_input.hpp"
#include "triode/straggler/analysis/records_file.hpp"
#include "triode/straggler/analysis/steps_file.hpp"

namespace triode {
namespace {

class AnalysisOutputs final : public AnalysisSink {
 public:
  explicit AnalysisOutputs(Time origin) : summary{origin} {}

  void on_generation(const GenerationRecord& record) override {
    summary.on_generation(record);
    if (csv) csv->on_generation(record);
    if (steps) steps->on_generation(record);
  }
  void on_episode(const StragglerEpisode& episode) override { summary.on_episode(episode); }

  [[nodiscard]] std::vector<SafeFile*> files() {
    std::vector<SafeFile*> all;
    if (csv) all.push_back(&csv->file());
    if (steps) all.push_back(&steps->file());
    return all;
  }

  AnalysisSummary summary;
  std::optional<RecordsFile> csv;
  std::optional<StepsFile> steps;
};

// A recording's config only supplies hints, so an unreadable one is not an error.
AnalysisSettings settings_for(const AnalyzeOptions& options, const MergedCaptures& captures,
                              std::vector<std::string>& caveats) {
  AnalysisSettings settings{.disorder = std::chrono::seconds{2}};
  for (std::size_t input = 0; input < options.captures.size(); ++input) {
    try {
      const auto recording = Recording::in(captures.reader(input));
      if (!recording) continue;
      AnalysisSettings recorded = load_switch_config(recording->config).program.analysis;
      settings.udp_ports.merge(recorded.udp_ports);
      settings.hints.merge(recorded.hints);
    } catch (const InputError&) {
      caveats.push_back(fmt::format("the config in {} cannot be read, and is not used",
                                    captures.reader(input).stream().name()));
    }
  }
  settings.udp_ports.insert(options.udp_ports.begin(), options.udp_ports.end());
  settings.threshold = options.threshold;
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

AnalysisReport analyze(const AnalyzeOptions& options) {
  MergedCaptures captures{options.captures};
  const Time origin = captures.first_time().value_or(Time{});
  AnalysisOutputs outputs{origin};
  FilesInUse files;
  for (const std::string& capture : options.captures) files.add_input(capture);
  if (options.csv) {
    files.add_output("--csv", *options.csv);
    outputs.csv.emplace(*options.csv);
  }
  if (options.steps) {
    files.add_output("--steps", *options.steps);
    outputs.steps.emplace(*options.steps);
  }

  std::vector<std::string> caveats;
  const AnalysisSettings settings = settings_for(options, captures, caveats);
  Analysis analysis{settings, outputs};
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
      options.on_progress);
  const std::vector<JobConclusion> conclusions = analysis.finish();
  const auto error = spare_older_outputs(captures.cuts(), outputs.files());
  if (outputs.csv) outputs.csv->file().commit();
  if (outputs.steps) outputs.steps->commit();

  std::vector<AnalyzedJob> jobs = outputs.summary.take_jobs(conclusions);
  add_caveats(counts, analysis, caveats);
  if (jobs.empty() && analysis.unreadable() == 0) {
    caveats.push_back(fmt::format(
        "no gradients were found; for a plain job on a UDP port other than {}, give --port",
        fmt::join(settings.udp_ports, " or ")));
  }
  return {.frames = counts.all,
          .unstamped_frames = counts.unstamped,
          .start_ns = std::to_string(origin.time_since_epoch().count()),
          .caveats = caveats,
          .jobs = std::move(jobs),
          .error = error};
}

}  // namespace triode

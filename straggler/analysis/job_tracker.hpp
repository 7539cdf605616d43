// Follows one job in a capture through its runs and generations, in bounded memory.
#pragma once

#include <map>

#include "triode/straggler/analysis/generation.hpp"
#include "triode/straggler/analysis/ticket_tracker.hpp"

namespace triode {

class JobTracker : Pinned {
 public:
  static constexpr std::size_t max_blocks = 131'072;
  static constexpr std::size_t max_generations = 16'384;

  // Jobs with one id share these counts, so that the id and a number name one run, or one episode.
  struct Numbering {
    std::uint64_t runs = 0;
    std::uint64_t episodes = 0;
  };

  // If `threshold` is given, it defines `late` in place of the job's time-out.
  JobTracker(JobKey job, Numbering& numbering, std::optional<Duration> threshold,
             AnalysisSink& listener)
      : job_{job}, numbering_{numbering}, threshold_{threshold}, listener_{listener} {}

  static bool follows(MessageKind kind) {
    return kind == MessageKind::contribution || kind == MessageKind::result ||
           kind == MessageKind::request || kind == MessageKind::join ||
           kind == MessageKind::offer || kind == MessageKind::assignment;
  }

  void take_hint(const JobHint& hint) { hint_ = hint; }
  // Takes only the kinds that follows() accepts. `time` must never decrease.
  void observe(Time time, const ObservedMessage& observed);
  void pass_time(Time time);
  // Nothing, if the job never had a contribution or a result.
  std::optional<JobConclusion> finish();

 private:
  struct Run {
    std::uint64_t number = 0;
    Epoch epoch;
    RunParticipants roster;
    std::optional<std::size_t> workers;  // once a whole result has shown it
    // Generations are numbered on from the first, so that wrapping round does not reorder them.
    std::map<std::int64_t, ObservedGeneration> open;
    std::optional<std::int64_t> newest;
    std::optional<std::int64_t> last_concluded;
    std::size_t blocks_held = 0;
    std::map<Rank, StragglerEpisode> episodes;
  };

  // What the capture failed to show. The report's caveats are made from this.
  struct CaptureGaps {
    std::optional<std::uint32_t> began_in_generation;
    RankSet unheard;  // ranks with no contribution, in the first run that has any such
    std::uint64_t unheard_in_run = 0;
    std::uint64_t unfinished_blocks = 0;
    RankSet awaited;
    RankSet silent;  // for a whole generation, with no result to say what became of them
    bool has_lone_sender = false;
    bool has_results = false;
    bool lacks_trailers = false;
    bool lacks_headers = false;
    std::uint64_t unexplained_blocks = 0;
    std::uint64_t strays = 0;
  };

  void note_root(const ObservedMessage& observed);
  void note_request(Time time, const Message& request);
  [[nodiscard]] std::int64_t number_of(std::uint32_t generation) const;
  void note_joining(const ObservedMessage& observed);
  bool belongs_to_run(Time time, const ObservedMessage& observed);
  void end_run();
  void learn_roster(const ObservedMessage& observed);
  ObservedGeneration* generation_for(Time time, const ObservedMessage& observed);
  void keep_within_bounds();
  void conclude_oldest();
  void follow_episodes(GenerationRecord& record);
  [[nodiscard]] Duration threshold() const;
  [[nodiscard]] std::vector<std::string> caveats() const;

  JobKey job_;
  Numbering& numbering_;
  std::optional<Ipv4Address> root_;
  JobHint hint_;
  std::optional<Duration> threshold_;
  AnalysisSink& listener_;

  Run run_;
  std::uint64_t runs_ = 0;
  Time last_block_seen_;
  Epoch earlier_epoch_;
  Epoch joined_epoch_;
  bool has_just_joined_ = false;
  TicketTracker tickets_;
  CaptureGaps gaps_;
};

}  // namespace triode

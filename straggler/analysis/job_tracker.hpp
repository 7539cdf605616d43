#pragma once

#include <map>

#include "triode/straggler/analysis/generation.hpp"

namespace triode {

// Follows one job through its runs and generations. Its memory is bounded.
class JobTracker : Pinned {
 public:
  static constexpr std::size_t most_blocks = 131'072;
  static constexpr std::size_t most_generations = 16'384;

  // Jobs with one id share these counts, so that the id and a number name one run, or one episode.
  struct Numbering {
    std::uint64_t runs = 0;
    std::uint64_t episodes = 0;
  };

  // A threshold that is given holds whatever the job's time-out.
  JobTracker(JobKey job, Numbering& numbering, std::optional<Duration> threshold,
             Findings& findings)
      : job_{job}, numbering_{numbering}, threshold_{threshold}, findings_{findings} {}

  static bool follows(MessageKind kind) {
    return kind == MessageKind::contribution || kind == MessageKind::result ||
           kind == MessageKind::join || kind == MessageKind::offer;
  }

  void take_hint(const JobHint& hint) { hint_ = hint; }
  // For the kinds that it follows. Times never go back.
  void observe(Time time, const Sighting& sighting);
  void pass_time(Time time);
  // Nothing, if the job never had a contribution or a result.
  std::optional<JobConclusion> finish();

 private:
  struct Run {
    std::uint64_t number = 0;
    Epoch epoch;
    Roster roster;
    std::optional<std::size_t> workers;  // once a whole result has shown it
    // Generations are numbered on from the first, so that wrapping round does not reorder them.
    std::map<std::int64_t, Generation> open;
    std::optional<std::int64_t> newest;
    std::optional<std::int64_t> last_concluded;
    std::size_t blocks_held = 0;
    std::map<Rank, Episode> episodes;
  };

  // What the caveats are made from.
  struct Gaps {
    std::optional<std::uint32_t> began_in_generation;
    RankSet unheard;  // in the first run that has any such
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

  void note_root(const Sighting& sighting);
  void note_joining(const Sighting& sighting);
  bool belongs_to_run(Time time, const Sighting& sighting);
  void end_run();
  void learn_roster(const Sighting& sighting);
  Generation* generation_for(Time time, const Sighting& sighting);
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
  Findings& findings_;

  Run run_;
  std::uint64_t runs_ = 0;
  Time last_block_seen_;
  Epoch earlier_epoch_;
  Epoch joined_epoch_;
  bool has_just_joined_ = false;
  Gaps gaps_;
};

}  // namespace triode

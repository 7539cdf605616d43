#include "triode/straggler/analysis/job_tracker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "triode/emu_core/time/quantities.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;
using Completeness = ObservedMessage::Completeness;

constexpr Duration assumed_threshold = 10ms;
// How long a generation stays open for resends, and for a straggler's contributions.
constexpr Duration grace_when_complete = 1s;
constexpr Duration grace_otherwise = 10s;
// After silences this long, the switch itself treats a packet as the start of a new run.
constexpr Duration plain_silence = 5s;
constexpr Duration full_silence = 500ms;

}  // namespace

void JobTracker::observe(Time time, const ObservedMessage& observed) {
  pass_time(time);
  note_root(observed);
  const Message& message = observed.message;
  if (message.kind == MessageKind::request) {
    note_request(time, message);
    return;
  }
  if (message.kind == MessageKind::assignment) {
    if (observed.assignment) tickets_.observe(message, *observed.assignment);
    return;
  }
  const bool is_result = message.kind == MessageKind::result;
  if (!is_result && message.kind != MessageKind::contribution) {
    note_joining(observed);
    return;
  }
  // The next run may have other workers.
  const bool may_be_new_run =
      has_just_joined_ || time - last_block_seen_ >= plain_silence || message.epoch != run_.epoch;
  const std::size_t workers =
      hint_.workers.value_or(may_be_new_run ? max_workers : run_.workers.value_or(max_workers));
  if ((!is_result && message.source.value() >= workers) || !belongs_to_run(time, observed)) {
    ++gaps_.strays;
    return;
  }
  last_block_seen_ = time;
  learn_roster(observed);
  if (message.value_count == 0) return;  // an empty tensor, which is only a barrier

  gaps_.has_results = gaps_.has_results || is_result;
  gaps_.lacks_trailers = gaps_.lacks_trailers || observed.completeness == Completeness::header_only;
  gaps_.lacks_headers = gaps_.lacks_headers || observed.completeness == Completeness::inferred;
  ObservedGeneration* generation = generation_for(time, observed);
  if (generation == nullptr) {
    ++gaps_.strays;
    return;
  }
  const std::size_t held_before = generation->blocks_held();
  const bool is_placed = is_result ? generation->add_result(time, observed, run_.roster)
                                   : generation->add_contribution(time, observed);
  if (!is_placed) ++gaps_.strays;
  run_.blocks_held += generation->blocks_held() - held_before;
  keep_within_bounds();
}

// A full job's contribution may be for a partial, and its result may be from a copier. With no
// trailer to tell, the first result's source is the best guess.
void JobTracker::note_root(const ObservedMessage& observed) {
  const Message& message = observed.message;
  const bool is_sure = observed.completeness == Completeness::plain ||
                       message.kind == MessageKind::offer ||
                       (observed.completeness == Completeness::whole && message.is_from_root() &&
                        message.relays == 0);
  const bool is_likely = message.kind == MessageKind::join ||
                         (observed.completeness != Completeness::whole && message.is_from_root());
  if (is_sure || (is_likely && !root_)) root_ = observed.switch_address();
}

void JobTracker::note_joining(const ObservedMessage& observed) {
  const Message& message = observed.message;
  has_just_joined_ = true;
  joined_epoch_ = message.epoch;
  if (!observed.terms) return;
  hint_.workers = observed.terms->workers;
  if (observed.terms->timeout > 0s) hint_.timeout = observed.terms->timeout;
}

// Begins a new run where the switch would have.
bool JobTracker::belongs_to_run(Time time, const ObservedMessage& observed) {
  const Message& message = observed.message;
  const Duration silence = time - last_block_seen_;
  const bool has_joined = std::exchange(has_just_joined_, false);
  bool is_new = runs_ == 0;
  if (observed.completeness == Completeness::plain) {
    is_new = is_new || silence >= plain_silence;
  } else if (message.epoch == Epoch{}) {
    is_new = is_new || (has_joined && message.block.generation <= 1 && silence >= 1ms);
  } else if (run_.epoch != Epoch{} && message.epoch != run_.epoch) {
    is_new = message.epoch != earlier_epoch_ &&
             (message.epoch == joined_epoch_ || message.kind == MessageKind::result ||
              silence >= full_silence);
    if (!is_new) return false;
  }

  if (is_new) {
    const bool is_at_start =
        has_joined || (message.block.generation == 0 && message.block.index == 0);
    if (runs_ == 0 && !is_at_start) gaps_.began_in_generation = message.block.generation;
    end_run();
    ++runs_;
    run_.number = ++numbering_.runs;
  }
  if (message.epoch != Epoch{}) run_.epoch = message.epoch;
  return true;
}

void JobTracker::end_run() {
  while (!run_.open.empty()) conclude_oldest();
  for (const auto& [rank, episode] : run_.episodes) listener_.on_episode(episode);
  if (gaps_.unheard.empty()) {
    gaps_.unheard = run_.roster.everyone - run_.roster.senders;
    gaps_.unheard_in_run = run_.number;
  }
  gaps_.has_lone_sender =
      gaps_.has_lone_sender || (run_.roster.senders.size() == 1 && run_.roster.everyone.size() > 1);
  earlier_epoch_ = run_.epoch;
  run_ = {};
}

// Ranks count from 0, so each that is seen shows that all below it exist.
void JobTracker::learn_roster(const ObservedMessage& observed) {
  const Message& message = observed.message;
  std::size_t workers = hint_.workers.value_or(0);
  const auto include = [&](Rank rank) {
    workers = std::max<std::size_t>(workers, rank.value() + 1);
  };
  if (message.kind == MessageKind::contribution) {
    run_.roster.senders = run_.roster.senders | observed.senders();
    observed.senders().for_each(include);
  } else {
    workers = std::max(workers, observed.sum_count + (message.degraded ? 1 : 0));
    if (observed.completeness == Completeness::whole) message.ranks.for_each(include);
    if (!message.degraded && observed.sum_count > 0 && message.block.attempt == 0)
      run_.workers = workers;
  }
  workers = std::min(workers, max_workers);
  if (workers > run_.roster.everyone.size()) run_.roster.everyone = RankSet::first(workers);
}

// The header holds only the low 16 bits, so they mean the generation nearest to the newest.
std::int64_t JobTracker::number_of(std::uint32_t generation) const {
  const std::int64_t newest = run_.newest.value_or(generation);
  return newest + static_cast<std::int16_t>(generation - static_cast<std::uint32_t>(newest));
}

// A request with no length is from a worker that has yet to make the call, so it names no block.
void JobTracker::note_request(Time time, const Message& request) {
  if (request.epoch != run_.epoch || request.block.tensor_length == 0) return;
  const auto generation = run_.open.find(number_of(request.block.generation));
  if (generation != run_.open.end()) generation->second.add_request(time, request);
}

ObservedGeneration* JobTracker::generation_for(Time time, const ObservedMessage& observed) {
  const std::int64_t number = number_of(observed.message.block.generation);
  if (run_.last_concluded && number <= *run_.last_concluded) return nullptr;
  run_.newest = std::max(run_.newest.value_or(number), number);
  return &run_.open.try_emplace(number, time).first->second;
}

void JobTracker::keep_within_bounds() {
  while (run_.blocks_held > max_blocks || run_.open.size() > max_generations) {
    if (run_.open.size() > 1) {
      conclude_oldest();
    } else {
      run_.open.begin()->second.forget_a_block(run_.roster);
      --run_.blocks_held;
    }
  }
}

void JobTracker::pass_time(Time time) {
  while (!run_.open.empty()) {
    const ObservedGeneration& oldest = run_.open.begin()->second;
    const Duration grace = oldest.is_complete() ? grace_when_complete : grace_otherwise;
    if (time - oldest.last_seen() < grace) return;
    conclude_oldest();
  }
}

void JobTracker::conclude_oldest() {
  auto oldest = run_.open.extract(run_.open.begin());
  ObservedGeneration& generation = oldest.mapped();
  run_.last_concluded = oldest.key();
  run_.blocks_held -= generation.blocks_held();
  gaps_.unexplained_blocks += generation.unexplained_blocks();
  const auto [unfinished, awaited] = generation.unfinished(run_.roster);
  gaps_.unfinished_blocks += unfinished;
  gaps_.awaited = gaps_.awaited | awaited;

  GenerationRecord record = generation.conclude(run_.roster, threshold());
  record.job = job_;
  record.root = root_;
  record.run = run_.number;
  record.generation = static_cast<std::uint32_t>(oldest.key());
  tickets_.add_to(record, run_.epoch);
  for (const RankRecord& row : record.ranks) {
    if (row.blocks_sent == 0 && !row.blocks_missed && run_.roster.senders.contains(row.rank)) {
      gaps_.silent.insert(row.rank);
    }
  }
  follow_episodes(record);
  listener_.on_generation(record);
}

void JobTracker::follow_episodes(GenerationRecord& record) {
  for (RankRecord& row : record.ranks) {
    if (!row.straggled()) {
      if (auto ended = run_.episodes.extract(row.rank)) listener_.on_episode(ended.mapped());
      continue;
    }
    const auto [entry, is_new] = run_.episodes.try_emplace(row.rank);
    StragglerEpisode& episode = entry->second;
    if (is_new) {
      episode = {.job = job_,
                 .number = ++numbering_.episodes,
                 .run = run_.number,
                 .rank = row.rank,
                 .first_generation = record.generation,
                 .start = record.start};
    }
    episode.last_generation = record.generation;
    episode.end = std::max(episode.end, record.end);
    episode.worst_lateness = std::max(episode.worst_lateness, row.lateness);
    episode.blocks_missed += row.blocks_missed.value_or(0);
    row.episode = episode.number;
  }
}

Duration JobTracker::threshold() const {
  return threshold_.value_or(hint_.timeout.value_or(assumed_threshold));
}

std::optional<JobConclusion> JobTracker::finish() {
  end_run();
  if (runs_ == 0) return std::nullopt;
  return JobConclusion{
      .job = job_, .root = root_, .runs = runs_, .threshold = threshold(), .caveats = caveats()};
}

std::vector<std::string> JobTracker::caveats() const {
  std::vector<std::string> found;
  const auto add_if = [&](bool holds, std::string text) {
    if (holds) found.push_back(std::move(text));
  };
  add_if(gaps_.began_in_generation.has_value(),
         fmt::format("the capture begins in mid-run, so generation {} may be seen only in part",
                     gaps_.began_in_generation.value_or(0)));
  add_if(
      !gaps_.unheard.empty(),
      fmt::format("no contribution of {}{} is in the capture, so how late it came cannot be known",
                  to_string(gaps_.unheard),
                  runs_ > 1 ? fmt::format(" to run {}", gaps_.unheard_in_run) : ""));
  add_if(gaps_.has_results && gaps_.unfinished_blocks > 0,
         fmt::format("{} blocks have no result in the capture, and were seen to lack {}",
                     gaps_.unfinished_blocks, to_string(gaps_.awaited)));
  add_if(gaps_.has_lone_sender,
         "the capture shows one host's contributions, with none to compare them with; a long wait "
         "for a result means that some other rank was late");
  add_if(!gaps_.has_results,
         "the capture holds no results, so which blocks were degraded cannot be known");
  add_if(!gaps_.silent.empty(),
         fmt::format("{} sent nothing in some generations, and may have been left out of them",
                     to_string(gaps_.silent)));
  add_if(gaps_.lacks_trailers,
         "frames are snapped short, so a result's contributors are taken to be those who came "
         "first, and the count of resends is only a guess");
  add_if(gaps_.lacks_headers,
         "frames that offload merged are snapped short, so their blocks are taken to be "
         "consecutive, and alike");
  add_if(gaps_.unexplained_blocks > 0,
         fmt::format("who is missing from {} degraded blocks cannot be known",
                     gaps_.unexplained_blocks));
  add_if(gaps_.strays > 0, fmt::format("{} datagrams are left out, being of no rank of the job, of "
                                       "another run, or long after their block",
                                       gaps_.strays));
  add_if(
      tickets_.has_seen_any(),
      "the job shares work, so its ranks send together, and the times of their blocks say nothing "
      "of their compute; a rank is also `late` if it was revoked, or drew no ticket");
  add_if(!threshold_ && !hint_.timeout,
         fmt::format("the job's time-out is not in the capture, so `late` means by over {}; "
                     "--threshold sets that",
                     to_string(assumed_threshold)));
  return found;
}

}  // namespace triode

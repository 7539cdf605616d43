// The records that the analysis of a capture produces, and the listener that receives them.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "triode/aggregation/wire/message.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode {

enum class Punctuality : std::uint8_t { on_time, late, missed, unknown };

inline constexpr auto punctuality_words =
    std::to_array<Keyword<Punctuality>>({{"on_time", Punctuality::on_time},
                                         {"late", Punctuality::late},
                                         {"missed", Punctuality::missed},
                                         {"unknown", Punctuality::unknown}});
constexpr const auto& words_of(Punctuality /*status*/) { return punctuality_words; }

enum class DelayCause : std::uint8_t { late_start, slow_packets };

inline constexpr auto delay_cause_words = std::to_array<Keyword<DelayCause>>(
    {{"late_start", DelayCause::late_start}, {"slow_packets", DelayCause::slow_packets}});
constexpr const auto& words_of(DelayCause /*cause*/) { return delay_cause_words; }

// The last hop of a rank's contributions, between two nodes that speak the protocol.
struct ObservedHop {
  Ipv4Address from;
  Ipv4Address to;
};

// Under `share`: the tickets that the root handed to a rank.
struct RankTickets {
  std::map<Rank, std::uint64_t> by_owner;
  bool was_revoked = false;
};

// A rank's part in one generation. What the frames do not show is empty.
struct RankRecord {
  [[nodiscard]] bool straggled() const {
    return status == Punctuality::late || status == Punctuality::missed;
  }

  Rank rank;
  std::optional<Time> first_sent;
  Punctuality status = Punctuality::unknown;
  // The most by which one of its contributions followed those of half of the workers.
  std::optional<Duration> lateness;
  std::uint64_t blocks_sent = 0;
  std::optional<std::uint64_t> blocks_missed;
  std::uint64_t resends = 0;
  std::optional<std::uint64_t> episode;
  std::uint64_t marks = 0;
  std::optional<DelayCause> cause;  // if it held the others up
  ObservedHop hop;
  std::optional<RankTickets> tickets;
};

// Tells apart jobs that have the same id at different roots.
struct JobKey {
  JobId id;
  std::size_t index = 0;  // among those with that id

  auto operator<=>(const JobKey&) const = default;
};

// One all-reduce call.
struct GenerationRecord {
  JobKey job;
  std::optional<Ipv4Address> root;  // if the frames have shown it
  std::uint64_t run = 0;            // from 1, for each id
  std::uint32_t generation = 0;
  Time start;
  Time end;
  std::optional<Time> last_result;
  std::uint64_t blocks = 0;  // whose results were seen
  std::uint64_t degraded_blocks = 0;
  std::optional<Duration> longest_wait;  // from a block's first contribution to its result
  std::vector<RankRecord> ranks;
};

// Generations in a row in which one rank straggled.
struct StragglerEpisode {
  JobKey job;
  std::uint64_t number = 0;  // from 1, for each id
  std::uint64_t run = 0;
  Rank rank;
  std::uint32_t first_generation = 0;
  std::uint32_t last_generation = 0;
  Time start;
  Time end;
  std::optional<Duration> worst_lateness;
  std::uint64_t blocks_missed = 0;
};

// Each job's generations come in order, once no more of their frames are expected.
class AnalysisSink : public Interface {
 public:
  virtual void on_generation(const GenerationRecord& record) = 0;
  virtual void on_episode(const StragglerEpisode& episode) = 0;
};

// What is known about a job from outside its frames, such as from the switch's config.
struct JobHint {
  Ipv4Address root;
  std::optional<std::size_t> workers;
  std::optional<Duration> timeout;
};

struct JobConclusion {
  JobKey job;
  std::optional<Ipv4Address> root;
  std::uint64_t runs = 0;
  Duration threshold{};              // a rank that is later than this is `late`
  std::vector<std::string> caveats;  // what the frames could not tell
};

}  // namespace triode

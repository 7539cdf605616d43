// Public header. The API for writing a straggler policy of your own.
//
// A policy's file includes this, defines a StragglerPolicy whose constructor takes (PolicyJob&,
// const Options&), and ends with
//
//   TRIODE_POLICY("my-policy", MyPolicy)
//
// A policy chooses only when a block closes. It never touches a sum or a list of contributors, so
// it cannot break agreement or exactness. docs/stragglers/custom-policy.md is the manual.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

#include "triode/aggregation/wire/rank_set.hpp"
#include "triode/chip/firmware.hpp"
#include "triode/emu_core/measures.hpp"

namespace triode {

struct BlockStatus {
  std::uint32_t run = 0;         // counts the times that a set of workers has joined, from 1
  std::uint32_t generation = 0;  // counts the run's all-reduce calls, from 0
  std::uint32_t index = 0;       // the block's position in its call
  RankSet contributors;
  RankSet missing;
  // These four are filled in only under Ageing::by_time.
  Time now;
  Duration age{};         // since its first contribution
  Duration idle{};        // since its last new one
  bool has_aged = false;  // it has been idle for the time-out
};

class PolicyHost;

// How the root finds the blocks that have waited for a time-out.
enum class Ageing : std::uint8_t {
  // The root keeps each block's times, which costs an XTXN for each BlockStatus, and calls
  // on_sweep().
  by_time,
  // As on Trio. Each contribution sets a block's REF flag, and a sweep clears it once a time-out.
  // The sweep closes a block whose flag was clear already, and then calls on_aged().
  by_flag,
  // No timer thread visits the blocks.
  none,
};

// The job, as its policy sees it. It outlives the policy.
class PolicyJob : Pinned {
 public:
  static constexpr Duration shortest_timeout = std::chrono::microseconds{10};
  static constexpr Duration longest_timeout = std::chrono::hours{1};

  [[nodiscard]] std::size_t workers() const { return everyone_.size(); }
  [[nodiscard]] const RankSet& everyone() const { return everyone_; }
  // No block closes with fewer workers, whatever the policy says.
  [[nodiscard]] std::size_t quorum() const { return quorum_; }

  // At first, the job's `timeout`. A new one applies to open blocks too.
  [[nodiscard]] Duration timeout() const { return timeout_; }
  void set_timeout(Duration timeout) {
    timeout_ = std::clamp(timeout, shortest_timeout, longest_timeout);
  }

  // Call this in the policy's constructor, or not at all.
  void set_ageing(Ageing ageing) { ageing_ = ageing; }

  // The policy's own figures, for the report. Recording them takes no XTXN.
  [[nodiscard]] Measures& measures() { return measures_; }

  // The rest may be called only from the policy's callbacks. Each takes XTXNs, so under chip timing
  // or --shuffle other callbacks may run before it returns.

  // The workers that the policy has marked absent. The set is kept in the switch's memory, and is
  // empty at the start of each run.
  RankSet absent();
  void mark_present(const RankSet& ranks);
  // Marks the workers that the block lacks, unless its run is over. Returns whether any of them was
  // not marked already.
  bool mark_absent(const BlockStatus& block);

  // Closes each open block that holds a quorum, if `should_close` says so.
  using CloseTest = std::function<bool(const RankSet& contributors, const RankSet& absent)>;
  void close_blocks_if(const CloseTest& should_close);

 private:
  friend class PolicyHost;
  PolicyJob(RankSet everyone, std::size_t quorum, Duration timeout)
      : everyone_{everyone}, quorum_{quorum}, timeout_{timeout} {}

  RankSet everyone_;
  std::size_t quorum_;
  Duration timeout_;
  Ageing ageing_ = Ageing::by_time;
  Measures measures_;
  PolicyHost* host_ = nullptr;
};

// A value for each worker, at first T{}.
template <class T>
class PerWorker {
 public:
  explicit PerWorker(const PolicyJob& job) : entries_(job.workers()) {}
  T& operator[](Rank rank) { return entries_.at(rank.value()).value; }
  const T& operator[](Rank rank) const { return entries_.at(rank.value()).value; }

 private:
  struct Entry {
    T value{};  // wrapped, so that a bool is not packed into a bit
  };
  std::vector<Entry> entries_;
};

enum class Decision : std::uint8_t { keep_open, close };

// No two callbacks overlap, except as PolicyJob says, so a policy keeps its state in ordinary
// members. The default callbacks close a block once it has aged.
class StragglerPolicy : public Interface {
 public:
  // A set of workers has joined. Generations count from 0 again.
  virtual void on_run_start() {}
  // The ranks sent a contribution, even one that is too late, or said that they are back.
  virtual void on_presence(const RankSet& /*ranks*/) {}
  // The ranks have been added to the block: one, or several through a partial. A complete block
  // closes whatever this returns.
  virtual Decision on_arrival(const BlockStatus& /*block*/, const RankSet& /*ranks*/) {
    return Decision::keep_open;
  }
  // A timer thread visits each open block that holds a quorum, about four times a time-out.
  virtual Decision on_sweep(const BlockStatus& block) {
    return block.has_aged ? Decision::close : Decision::keep_open;
  }
  // Under Ageing::by_flag, a sweep has closed the block.
  virtual void on_aged(const BlockStatus& /*block*/) {}

  virtual void on_close(const BlockStatus& /*block*/) {}
};

// These names serve the macro and the loader, and are not for policies.
namespace entry {

struct PolicyPoint {
  const char* stamp;
  const char* name;
  std::unique_ptr<StragglerPolicy> (*make)(PolicyJob& job, const Options& options);
};

template <std::derived_from<StragglerPolicy> P>
std::unique_ptr<StragglerPolicy> make_policy(PolicyJob& job, const Options& options) {
  static_assert(std::constructible_from<P, PolicyJob&, const Options&>,
                "a policy has a public constructor that takes (PolicyJob&, const Options&)");
  return std::make_unique<P>(job, options);
}

}  // namespace entry
}  // namespace triode

#define TRIODE_POLICY(name, Class)                                                             \
  extern "C" [[gnu::visibility("default")]] const ::triode::entry::PolicyPoint*                \
  triode_policy_v1() {                                                                         \
    static constexpr ::triode::entry::PolicyPoint point{TRIODE_STAMP_MARK TRIODE_BUILD, name,  \
                                                        &::triode::entry::make_policy<Class>}; \
    return &point;                                                                             \
  }

// The model behind `chip` timing, in which every engine is a first-come, first-served queue:
//
//   an XTXN's time = its issue on the thread's processing engine
//                  + its bytes through the engine that owns the address
//                  + the latency of the memory
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "triode/emu_core/time/histogram.hpp"
#include "triode/packet_threads/timing/chip_parameters.hpp"
#include "triode/packet_threads/xtxn.hpp"

namespace triode {

// The chip's utilisation. A share is the fraction of `span` for which an engine was busy, and
// `span` runs from the first thread's start to the end of the last work.
struct ChipUsage {
  struct Engines {
    std::size_t count = 0;
    double mean_share = 0;
    double busiest_share = 0;
  };

  Duration span{};
  std::uint64_t xtxns = 0;
  double mean_threads = 0;
  std::size_t peak_threads = 0;
  std::size_t peak_waiting_packets = 0;
  Engines processing_engines;
  Engines rmw_engines;
  Engines packet_buffer;
};

// A histogram of the time from each packet's arrival until the reorder engine releases it.
class LatencyHistogram {
 public:
  void record(Duration latency);

  // Both are empty until there is a record. A percentile is rounded up by under 1%.
  [[nodiscard]] std::optional<Duration> mean() const;
  [[nodiscard]] std::optional<Duration> percentile(double share) const;

 private:
  using Buckets = TimeBuckets<128>;

  std::vector<std::uint64_t> buckets_ = std::vector<std::uint64_t>(Buckets::count);
  std::uint64_t count_ = 0;
  double total_nanoseconds_ = 0;
  Duration longest_{};
};

class ChipTiming : Pinned {
 public:
  ChipTiming(const ChipSpeeds& speeds, std::size_t threads);

  // Assigns the thread to the processing engine that has the fewest threads.
  void start(ThreadId thread, Time now);
  void end(ThreadId thread, Time now);

  // These reserve the engines, and return the time at which the work is done.
  Time compute(ThreadId thread, Time now, Cycles cycles);
  Time issue(ThreadId thread, Time now) { return compute(thread, now, speeds_.to_issue_xtxn); }
  Time transact(ThreadId thread, Time now, const Xtxn& xtxn, bool thread_waits);

  void note_waiting_packets(std::size_t count);
  [[nodiscard]] LatencyHistogram& latencies() { return latencies_; }
  [[nodiscard]] const LatencyHistogram& latencies() const { return latencies_; }
  [[nodiscard]] ChipUsage usage() const;

 private:
  using Picoseconds = std::chrono::duration<std::int64_t, std::pico>;

  // A cycle is shorter than the clock's nanosecond, so the model keeps finer time of its own.
  struct Instant {
    Time nearest;
    Picoseconds offset{};

    Instant operator+(Picoseconds duration) const;
    auto operator<=>(const Instant&) const = default;
  };

  struct Engine {
    Instant free_at;
    std::chrono::duration<double> busy{};
    std::size_t threads = 0;
  };

  struct ThreadState {
    Instant ready_at;
    Time started;
    std::size_t engine = 0;
  };

  ThreadState& state_at(ThreadId thread, Time now);
  Instant serve(Engine& engine, Instant from, Cycles cycles);

  ChipSpeeds speeds_;
  std::vector<ThreadState> threads_;  // by thread
  std::vector<Engine> processing_engines_;
  std::vector<Engine> rmw_engines_;
  std::vector<Engine> packet_buffer_;

  std::optional<Time> first_start_;
  Time last_end_;
  std::size_t running_ = 0;
  std::chrono::duration<double> thread_time_{};
  ChipUsage counts_;
  LatencyHistogram latencies_;
};

}  // namespace triode

// The report of one switch, whether it ran live, in a replay or in a simulation.
#pragma once

#include "triode/node/switch/switch_node.hpp"
#include "triode/platform/formats/series_report.hpp"

namespace triode {

struct LinkTotals {
  std::uint64_t frames = 0, bytes = 0, lost = 0, queue_drops = 0, marks = 0, peak_queue_bytes = 0;
  TRIODE_JSON_FIELDS(frames, bytes, lost, queue_drops, marks, peak_queue_bytes)
};

struct LinkReport {
  Inlined<LinkTotals> totals;
  Omittable<SeriesRecord> queue_bytes;  // if frames ever had to wait
  TRIODE_JSON_FIELDS(totals, queue_bytes)
};

enum class PortState : std::uint8_t { up, down, removed };

inline constexpr auto port_state_words = std::to_array<Keyword<PortState>>(
    {{"up", PortState::up}, {"down", PortState::down}, {"removed", PortState::removed}});
constexpr const auto& words_of(PortState /*state*/) { return port_state_words; }

struct PortReport {
  Port port;
  std::string source;
  std::uint64_t frames_in = 0, frames_out = 0;
  DropCounts::ByReason dropped_out;
  std::uint64_t kernel_drops = 0;
  Omittable<std::string> io;
  Omittable<LinkReport> link_in, link_out;
  std::uint64_t bytes_in = 0, bytes_out = 0;
  PortState state = PortState::up;
  TRIODE_JSON_FIELDS(port, source, frames_in, frames_out, dropped_out, kernel_drops, io, link_in,
                     link_out, bytes_in, bytes_out, state)
};

// Of the packets that the program has sent to the controller.
struct ControllerReport {
  std::uint64_t taken = 0, waiting = 0, dropped = 0;
  TRIODE_JSON_FIELDS(taken, waiting, dropped)
};

// Under chip timing: the use of threads and engines, and packets' latency.
struct ChipReport {
  struct Threads {
    std::size_t count = 0;
    double utilisation = 0, mean = 0;
    std::size_t peak = 0;
    TRIODE_JSON_FIELDS(count, utilisation, mean, peak)
  };
  struct Engines {
    std::size_t count = 0;
    double utilisation = 0, busiest = 0;
    TRIODE_JSON_FIELDS(count, utilisation, busiest)
  };
  struct Latency {
    std::optional<double> mean, p50, p90, p99, max;
    TRIODE_JSON_FIELDS(mean, p50, p90, p99, max)
  };

  std::optional<double> span_us;
  std::uint64_t xtxns = 0;
  Threads threads;
  std::size_t peak_waiting_packets = 0;
  Engines processing_engines, rmw_engines, packet_buffer_banks;
  Latency latency_us;
  TRIODE_JSON_FIELDS(span_us, xtxns, threads, peak_waiting_packets, processing_engines, rmw_engines,
                     packet_buffer_banks, latency_us)
};

// What a replay found in its captures.
struct InputReport {
  std::uint64_t cut_frames = 0, filtered_frames = 0, backward_frames = 0, unstamped_frames = 0;
  std::vector<std::string> warnings;
  TRIODE_JSON_FIELDS(cut_frames, filtered_frames, backward_frames, unstamped_frames, warnings)
};

struct ExploreReport {
  struct Difference {
    std::uint64_t seed = 0;
    std::vector<std::string> differences;
    std::string command;
    TRIODE_JSON_FIELDS(seed, differences, command)
  };

  std::uint64_t seeds_tried = 0;
  std::optional<Difference> first_difference;
  TRIODE_JSON_FIELDS(seeds_tried, first_difference)
};

struct SwitchReport {
  static SwitchReport of(const SwitchNode& node);

  int version = report_version;
  std::string program;
  std::uint64_t frames_in = 0, forwarded = 0, consumed = 0;
  DropCounts::ByReason dropped;
  std::uint64_t frames_out = 0, timer_ticks = 0, skipped_ticks = 0;
  DropCounts::ByReason failed_ticks;
  std::map<std::string, std::uint64_t> counters;
  std::vector<PortReport> ports;
  Omittable<ControllerReport> controller;
  Omittable<LinkReport> aggregation_queue;
  ProgramReports programs;
  Omittable<std::uint64_t> shuffle;
  Omittable<ChipReport> chip;
  Inlined<InputReport> input;
  Omittable<std::string> error;
  Omittable<ExploreReport> explore;
  TRIODE_JSON_FIELDS(version, program, frames_in, forwarded, consumed, dropped, frames_out,
                     timer_ticks, skipped_ticks, failed_ticks, counters, ports, controller,
                     aggregation_queue, programs, shuffle, chip, input, error, explore)
};

}  // namespace triode

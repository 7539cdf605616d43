// The emulated chip's sizes and speeds. docs/firmware/timing.md gives the source of each default.
#pragma once

#include <cstddef>

#include "triode/emu_core/id.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

// One of the pool's hardware threads, from 0.
using ThreadId = Id<struct ThreadKind>;

// Each thread's limits, which apply under any timing.
struct ThreadLimits {
  // Room for the longest Ethernet, IPv4, UDP and aggregation headers together.
  static constexpr std::size_t min_head = 128;

  std::size_t head = 192;
  std::size_t unsplit_up_to = 225;
  ByteSize local_memory{1280};
  std::size_t xtxns = 16'384;
  std::size_t outstanding_xtxns = 8;  // asynchronous ones; at the next, the thread parks
};

// A set of identical engines, with addresses interleaved among them. Each serves one XTXN at a
// time.
struct MemoryBanks {
  std::size_t count = 12;
  std::size_t bytes_per_cycle = 8;
};

struct ChipSpeeds {
  Frequency clock{1'200'000'000};
  std::size_t processing_engines = 80;
  Cycles to_issue_xtxn{1};
  MemoryBanks rmw_engines;
  MemoryBanks packet_buffer;
  Duration on_chip_latency{70};
  Duration off_chip_latency{350};
  Duration packet_buffer_latency{70};
};

}  // namespace triode

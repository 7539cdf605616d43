// The interface through which threads report their events for a `--trace` timeline.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "triode/packet_threads/thread.hpp"
#include "triode/packet_threads/timing/chip_parameters.hpp"

namespace triode {

struct TraceEvent {
  // Slices nest on one thread's track. Spans have tracks of their own.
  enum class Phase : std::uint8_t { begin_slice, end_slice, instant, begin_span, end_span };

  Phase phase;
  std::string_view category;
  std::string_view name;
  std::string_view subject;  // follows the name: an XTXN's table, or a packet's fate
  std::uint64_t span = 0;
};

// Receives events in order of time. It is called on the threads' stacks, and must not throw.
class Tracer : public Interface {
 public:
  virtual void record(Time time, ThreadId thread, const TraceEvent& event,
                      std::span<const TraceNote> notes) = 0;
};

}  // namespace triode

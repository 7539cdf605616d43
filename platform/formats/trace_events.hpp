// Reads a file in the Trace Event format, as PyTorch's profiler writes it, one event at a time.
#pragma once

#include <functional>
#include <map>
#include <string_view>

#include "triode/platform/files/input_stream.hpp"

namespace triode {

// An event that has a start and a duration. It lasts until the next is read.
struct CompleteEvent {
  std::string_view name;
  std::string_view category;
  double start_us = 0;
  double duration_us = 0;
  // One of its `args`: a string as it is, anything else as JSON, and empty if it is absent.
  std::function<std::string(std::string_view key)> argument;
};

// The members of the top-level object `header` that are counts.
using TraceHeader = std::map<std::string, std::uint64_t, std::less<>>;

// Throws an InputError.
TraceHeader read_trace_events(InputStream& input, std::string_view header,
                              const std::function<void(const CompleteEvent&)>& on_event);

}  // namespace triode

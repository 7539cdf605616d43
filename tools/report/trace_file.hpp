#pragma once

#include <exception>
#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "triode/emu_core/files/safe_file.hpp"
#include "triode/packet_threads/timing/tracer.hpp"

namespace triode {

// A timeline in the Trace Event format, which Perfetto opens. Time counts from the first event.
// The file takes the place of an older one only at commit().
class TraceFile final : public Tracer {
 public:
  // About what a browser can show. The trace ends there, and the run goes on.
  static constexpr std::uint64_t most_events = 2'000'000;

  explicit TraceFile(const std::filesystem::path& path);

  void record(Time time, ThreadId thread, const TraceEvent& event,
              std::span<const TraceNote> notes) override;
  // Throws if any of it could not be written.
  void commit();
  [[nodiscard]] SafeFile& file() { return file_; }

 private:
  void write_event(Duration time, ThreadId thread, const TraceEvent& event,
                   std::span<const TraceNote> notes);

  SafeFile file_;
  std::exception_ptr failure_;
  std::optional<Time> start_;
  std::set<ThreadId> named_threads_;
  std::uint64_t events_ = 0;
};

}  // namespace triode

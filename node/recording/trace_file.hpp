// The file of --trace: a timeline of threads in the Trace Event format, which Perfetto opens.
#pragma once

#include <exception>
#include <set>

#include "triode/packet_threads/timing/tracer.hpp"
#include "triode/platform/files/safe_file.hpp"

namespace triode {

// Time counts from the first event. The file replaces an older one only at commit().
class TraceFile final : public Tracer {
 public:
  // Roughly the most that a browser can show. The trace stops there, but the run continues.
  static constexpr std::uint64_t max_events = 2'000'000;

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

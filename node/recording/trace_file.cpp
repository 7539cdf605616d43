#include "triode/node/recording/trace_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/platform/formats/json.hpp"

namespace triode {
namespace {

using Phase = TraceEvent::Phase;

char letter_of(Phase phase) {
  constexpr std::string_view in_order_of_phases = "BEibe";
  return in_order_of_phases[static_cast<std::size_t>(phase)];
}

}  // namespace

TraceFile::TraceFile(const std::filesystem::path& path) : file_{path} {
  file_.write(R"({"displayTimeUnit":"ns","traceEvents":[)"
              "\n"
              R"({"ph":"M","pid":1,"name":"process_name","args":{"name":"triode"}})");
}

void TraceFile::record(Time time, ThreadId thread, const TraceEvent& event,
                       std::span<const TraceNote> notes) {
  if (failure_ || events_ > max_events) return;
  if (!start_) start_ = time;
  if (++events_ > max_events) {
    log_warning(fmt::format("the trace is full, at {} events, and so ends at {}", max_events,
                            to_string(time - *start_)));
    return;
  }
  try {
    write_event(time - *start_, thread, event, notes);
  } catch (const RunError&) {
    failure_ = std::current_exception();  // a throw here would be blamed on the program
  }
}

void TraceFile::write_event(Duration time, ThreadId thread, const TraceEvent& event,
                            std::span<const TraceNote> notes) {
  // To Perfetto thread 0 is the idle task, and thread 1 would be the process itself.
  const std::uint32_t track = thread.value() + 2;
  if (named_threads_.insert(thread).second) {
    file_.write(fmt::format(
        ",\n"
        R"({{"ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":"thread {}"}}}})",
        track, thread.value()));
  }

  std::string line = fmt::format(
      ",\n"
      R"({{"ph":"{}","pid":1,"tid":{},"ts":{}.{:03})",
      letter_of(event.phase), track, time.count() / 1000, time.count() % 1000);
  std::vector<std::string> arguments;
  if (event.phase == Phase::end_slice) {
    if (!event.subject.empty()) arguments.push_back(R"("outcome":)" + to_json_text(event.subject));
  } else {
    const std::string name =
        fmt::format("{}{}{}", event.name, event.subject.empty() ? "" : " ", event.subject);
    line += fmt::format(R"(,"cat":{},"name":{})", to_json_text(event.category), to_json_text(name));
  }
  if (event.phase == Phase::instant) line += R"(,"s":"t")";
  if (event.phase == Phase::begin_span || event.phase == Phase::end_span) {
    line += fmt::format(R"(,"id2":{{"local":"{:#x}"}})", event.span);
  }
  for (const auto& [key, value] : notes) {
    arguments.push_back(fmt::format("{}:{}", to_json_text(key), value));
  }
  if (!arguments.empty()) line += fmt::format(R"(,"args":{{{}}})", fmt::join(arguments, ","));
  file_.write(line + "}");
}

void TraceFile::commit() {
  if (failure_) std::rethrow_exception(failure_);
  file_.write(
      fmt::format("\n"
                  R"(],"otherData":{{"version":1,"start_ns":"{}","complete":{}}}}})"
                  "\n",
                  start_.value_or(Time{}).time_since_epoch().count(), events_ <= max_events));
  file_.commit();
}

}  // namespace triode

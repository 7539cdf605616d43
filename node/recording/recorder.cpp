#include "triode/node/recording/recorder.hpp"

#include "triode/pcap_io/files/capture_name.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

constexpr Duration flush_period = 250ms;
constexpr Duration patience = 2s;  // for the reader of a pipe

}  // namespace

Recorder::Recorder(Clock& clock, Mode mode, const RecorderOptions& options,
                   const SwitchConfig& config, FilesInUse& files)
    : clock_{clock}, mode_{mode}, config_{config} {
  if (options.capture) {
    files.add_output("--capture", *options.capture);
    check_recording_name("--capture", *options.capture);
    capture_file_.emplace(*options.capture);
  }
  if (options.events) {
    files.add_output("--events", *options.events);
    analysis_.emplace(config.program.analysis, events_.emplace(*options.events));
  }
}

void Recorder::begin(SwitchNode& node) {
  if (!capture_file_) return;
  node.core().on_stall([this](TimerStall stall) {
    // Ticks that were delayed by the same stall are recorded once.
    if (std::exchange(last_resumed_, stall.resumed) != stall.resumed) notes_.add(stall);
  });
  Recording recording{
      .start = node.core().start(), .loaded = clock_.now(), .config = config_.source};
  recording.config.defaults = config_.settings_in_use();
  for (const auto& [port, emulated] : node.ports()) recording.mtus[port] = emulated.mtu();
  const std::size_t interfaces =
      recording.mtus.empty() ? 1 : recording.mtus.rbegin()->first.value();
  capture_.emplace(*capture_file_, interfaces, recording.as_comments());
}

void Recorder::publish() {
  for (SafeFile* file : files()) file->limit_waits_to(patience);
  commit();
  is_published_ = true;
  if (analysis_) flush_alarm_.set_after(flush_period);
}

// Stores a failure instead of throwing it. Frames are observed on the program's threads, where an
// exception would be blamed on the program.
template <class Action>
void Recorder::attempt(const Action& action) {
  if (failure_) return;
  try {
    action();
  } catch (const RunError& error) {
    failure_ = error.what();
    if (mode_ == Mode::live) log_warning(*failure_ + "; the switch goes on, but records no more");
  }
}

void Recorder::observe(Port port, Direction direction, const Frame& frame) {
  attempt([&] {
    const Time time = clock_.moment();
    if (analysis_) analysis_->observe(time, frame);
    if (!capture_) return;
    // Have the checksum completed, or readers would flag one that a host left to its NIC as
    // corrupt. A merged frame's stays unfinished, because segmenting it depends on that.
    Frame recorded = frame.copy();
    if (mode_ == Mode::live && frame.marks().segment_size == 0) {
      recorded.marks().checksum_unfinished = true;
    }
    capture_->write(port, time, recorded, direction, std::exchange(notes_, {}).as_comment());
  });
}

void Recorder::observe_link(Port port, bool is_up) {
  notes_.add(LinkChange{.time = clock_.moment(), .port = port, .is_up = is_up});
}

void Recorder::observe_change(std::string_view request) {
  attempt([&] {
    if (!capture_) return;
    capture_->write(Port{1}, clock_.moment(), frames_.frame(RecordedChange::frame_for(request)),
                    std::nullopt, std::exchange(notes_, {}).as_comment());
  });
  flush();
}

void Recorder::flush() {
  if (is_published_) attempt([&] { commit(); });
  if (failure_ && mode_ == Mode::replay) throw RunError{*failure_};
}

void Recorder::periodic_flush() {
  attempt([&] {
    if (analysis_) analysis_->pass_time(clock_.moment());
  });
  flush();
  flush_alarm_.set_after(flush_period);
}

std::vector<SafeFile*> Recorder::files() {
  std::vector<SafeFile*> files;
  if (capture_file_) files.push_back(&*capture_file_);
  if (events_) files.push_back(&events_->file());
  return files;
}

void Recorder::commit() {
  if (capture_file_) capture_file_->commit();
  if (events_) events_->file().commit();
}

void Recorder::finish() {
  if (failure_) throw RunError{*failure_};
  if (analysis_) analysis_->finish();
  if (capture_file_) capture_file_->flush();
  if (events_) events_->file().flush();
}

}  // namespace triode

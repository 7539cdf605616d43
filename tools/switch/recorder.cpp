#include "triode/tools/switch/recorder.hpp"

#include "triode/pcap_io/files/capture_name.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

constexpr Duration review_period = 250ms;
constexpr Duration patience = 2s;  // for the reader of a pipe

}  // namespace

Recorder::Recorder(Clock& clock, Mode mode, const RecorderPlan& plan, const SwitchConfig& config,
                   FilesInUse& files)
    : clock_{clock}, mode_{mode}, config_{config} {
  if (plan.capture) {
    files.add_output("--capture", *plan.capture);
    check_recording_name("--capture", *plan.capture);
    capture_file_.emplace(*plan.capture);
  }
  if (plan.events) {
    files.add_output("--events", *plan.events);
    analysis_.emplace(config.analysis_settings(), events_.emplace(*plan.events));
  }
}

void Recorder::begin(Appliance& appliance) {
  if (!capture_file_) return;
  appliance.core().on_stall([this](Stall stall) {
    // Of the ticks that came late together, the first stands for all.
    if (std::exchange(last_resumed_, stall.resumed) != stall.resumed) notes_.add(stall);
  });
  Recording recording{.start = appliance.core().start(), .config = config_.source};
  recording.config.defaults = config_.settings_in_use();
  for (const auto& [port, cable] : appliance.cables()) recording.mtus[port] = cable.mtu();
  capture_.emplace(*capture_file_, recording.mtus.rbegin()->first.value(), recording.as_comments());
}

void Recorder::publish() {
  if (capture_file_) capture_file_->limit_waits_to(patience);
  if (events_) events_->file().limit_waits_to(patience);
  commit();
  is_published_ = true;
  if (analysis_) review_.set_after(review_period);
}

// Frames are observed on programs' threads, where an exception would pass for the program's own.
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
    // Readers would take a checksum that a host left to its NIC for a corrupt one. A merged frame's
    // stays so, as that is what lets it be cut.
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

void Recorder::flush() {
  if (is_published_) attempt([&] { commit(); });
  if (failure_ && mode_ == Mode::replay) throw RunError{*failure_};
}

void Recorder::review() {
  attempt([&] {
    if (analysis_) analysis_->pass_time(clock_.moment());
  });
  flush();
  review_.set_after(review_period);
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

#include "triode/node/replay/capture_player.hpp"

namespace triode {

void CapturePlayer::play(std::size_t index, const CapturedFrame& captured) {
  const bool is_recorded = options_.recording && index == 0;
  if (is_recorded && !repeat_recorded(captured)) return;
  if (options_.filter && !options_.filter->matches(captured)) {
    ++input.filtered_frames;
    return;
  }
  const Port port = is_recorded ? Port{captured.interface + 1} : port_of(index, captured);
  if (port != last_port_.first) last_port_ = {port, &port_at(port)};
  EmulatedPort& emulated = *last_port_.second;
  stage_.clock.pass_time(captured.time);
  if (captured.bytes_cut > 0) ++input.cut_frames;
  if (!captured.is_stamped) ++input.unstamped_frames;
  if (captured.time < latest_) ++input.backward_frames;
  latest_ = std::max(latest_, captured.time);

  if (captured.link != ethernet_link) {
    emulated.refuse(port, "not_ethernet");
  } else if (captured.bytes.size() > max_frame_size) {
    emulated.refuse(port, "too_big");
  } else if (is_recorded) {
    emulated.arrive(frame_of(captured));
  } else {
    emulated.receive(port, frame_of(captured));
  }
  emulated.end_batch();
}

bool CapturePlayer::repeat_recorded(const CapturedFrame& captured) {
  if (captured.section > 0) {
    throw InputError{
        fmt::format("{}: more captures are joined to this recording; replay each alone",
                    options_.inputs.front().source)};
  }
  const FrameNotes notes = FrameNotes::on(captured);
  for (const TimerStall stall : notes.stalls) stage_.clock.replay_stall(stall);
  for (const auto& [time, port, is_up] : notes.link_changes) {
    ReplayPort* device = stage_.devices.find(port);
    if (device == nullptr) continue;
    stage_.clock.pass_time(time);
    device->is_up = is_up;
    port_at(port).change_link(is_up);
  }
  const auto request = RecordedChange::request_in(captured);
  if (!request) return captured.direction != Direction::out;
  stage_.clock.pass_time(captured.time);
  repeat_change(*request);
  return false;
}

// The replay may have another program or config than the recorded switch had.
void CapturePlayer::repeat_change(const std::string& request) try {
  const auto answer = stage_.handlers.carry_out(request, false);
  if (const auto refusal = answer ? answer->find("refused") : std::nullopt)
    throw InputError{refusal->as<std::string>()};
} catch (const std::runtime_error& error) {
  if (std::exchange(has_warned_of_change_, true)) return;
  input.warnings.push_back(
      fmt::format("a recorded change by `triode ctl` is refused: {}", error.what()));
}

Port CapturePlayer::port_of(std::size_t index, const CapturedFrame& captured) {
  const Port own = options_.inputs[index].port;
  return options_.splits ? splitters_[index].port_for(captured.bytes, own) : own;
}

Frame CapturePlayer::frame_of(const CapturedFrame& captured) {
  Frame frame = stage_.frames.frame(captured.bytes);
  frame.marks().bytes_cut = captured.bytes_cut;
  return frame;
}

EmulatedPort& CapturePlayer::port_at(Port port) {
  const auto emulated = stage_.node.ports().find(port);
  if (emulated != stage_.node.ports().end()) return emulated->second;
  throw InputError{
      fmt::format("{0}: a frame is on interface {1}, which was no port of the recorded switch; "
                  "to play it all into one port, give -i 1@{0}",
                  options_.inputs.front().source, port.value() - 1)};
}

}  // namespace triode

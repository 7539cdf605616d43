#include "triode/node/replay/replay.hpp"

#include <fmt/ranges.h>

#include "triode/node/recording/trace_file.hpp"
#include "triode/node/replay/cut_input.hpp"
#include "triode/node/replay/drop_advice.hpp"
#include "triode/node/replay/replay_clock.hpp"
#include "triode/pcap_io/files/capture_name.hpp"
#include "triode/pcap_io/files/pcap_writer.hpp"
#include "triode/pcap_io/live/offload.hpp"

namespace triode {
namespace {

using FrameSink = std::function<void(Port, const Frame&)>;
using PortMtus = std::map<Port, std::optional<std::size_t>>;

class ReplayPort final : public PortDevice {
 public:
  // Given a recorded port's MTU, it refuses the same frames as that port did.
  ReplayPort(Port port, std::optional<std::size_t> mtu, const FrameSink& sink)
      : port_{port}, mtu_{mtu}, sink_{sink} {}

  Refused send(Frame frame) override {
    if (!is_up) return refuse("link_down");
    if (mtu_ && !plan_offload(frame, *mtu_)) return refuse("too_big");
    if (sink_) pending_.push_back(std::move(frame));
    ++tally().frames_out;
    return std::nullopt;
  }

  // Frames are written here and not on the program's thread, so that a full disk is not blamed on
  // the program.
  void flush() override {
    for (const Frame& frame : pending_) sink_(port_, frame);
    pending_.clear();
  }

  [[nodiscard]] std::optional<std::size_t> mtu() const override { return mtu_; }

  bool is_up = true;

 private:
  DropReason refuse(DropReason reason) {
    tally().dropped_out.add(reason);
    return reason;
  }

  Port port_;
  std::optional<std::size_t> mtu_;
  const FrameSink& sink_;
  std::vector<Frame> pending_;
};

// Gives each captured frame to its port.
class CapturePlayer {
 public:
  CapturePlayer(const ReplayOptions& options, SwitchNode& node, std::map<Port, ReplayPort>& devices,
                ReplayClock& replay_clock, FramePool& frames)
      : options_{options}, node_{node}, devices_{devices}, clock_{replay_clock}, frames_{frames} {}

  void play(std::size_t index, const CapturedFrame& captured) {
    const bool is_recorded = options_.recording && index == 0;
    if (is_recorded) {
      if (captured.section > 0) {
        throw InputError{
            fmt::format("{}: more captures are joined to this recording; replay each alone",
                        options_.inputs.front().source)};
      }
      repeat(FrameNotes::on(captured));
      if (captured.direction == Direction::out) return;
    }
    if (options_.filter && !options_.filter->matches(captured)) {
      ++input.filtered_frames;
      return;
    }
    const Port port = is_recorded ? Port{captured.interface + 1} : options_.inputs[index].port;
    EmulatedPort& emulated = port_at(port);
    clock_.pass_time(captured.time);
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

  InputReport input;

 private:
  void repeat(const FrameNotes& notes) {
    for (const TimerStall stall : notes.stalls) clock_.replay_stall(stall);
    for (const auto& [time, port, is_up] : notes.link_changes) {
      if (!devices_.contains(port)) continue;
      clock_.pass_time(time);
      devices_.at(port).is_up = is_up;
      port_at(port).change_link(is_up);
    }
  }

  Frame frame_of(const CapturedFrame& captured) {
    Frame frame = frames_.frame(captured.bytes);
    frame.marks().bytes_cut = captured.bytes_cut;
    return frame;
  }

  EmulatedPort& port_at(Port port) {
    const auto emulated = node_.ports().find(port);
    if (emulated != node_.ports().end()) return emulated->second;
    throw InputError{
        fmt::format("{0}: a frame is on interface {1}, which was no port of the recorded switch; "
                    "to play it all into one port, give -i 1@{0}",
                    options_.inputs.front().source, port.value() - 1)};
  }

  const ReplayOptions& options_;
  SwitchNode& node_;
  std::map<Port, ReplayPort>& devices_;
  ReplayClock& clock_;
  FramePool& frames_;
  Time latest_;
};

// The recording's ports, or else 1 and 2, plus any more that the options name.
PortMtus ports_of(const ReplayOptions& options) {
  PortMtus ports = options.recording ? options.recording->mtus : PortMtus{};
  std::uint32_t highest = std::max(options.min_ports, options.recording ? 0U : 2U);
  for (const PortSpec& input : std::span{options.inputs}.subspan(options.recording ? 1 : 0)) {
    highest = std::max(highest, input.port.value());
  }
  for (std::uint32_t number = 1; number <= highest; ++number) ports.try_emplace(Port{number});
  return ports;
}

std::string sources_of(Port port, const ReplayOptions& options) {
  std::vector<std::string_view> files;
  for (const PortSpec& input : options.inputs) {
    const bool is_recorded = options.recording && &input == options.inputs.data();
    if (is_recorded ? options.recording->mtus.contains(port) : input.port == port) {
      files.emplace_back(input.source);
    }
  }
  return fmt::format("{}", fmt::join(files, ", "));
}

// The files that a replay writes. None replaces an older one until they are all complete.
class Outputs {
 public:
  Outputs(Clock& clock, const SwitchConfig& config, const ReplayOptions& options, Port highest)
      : sink{options.on_frame_out} {
    FilesInUse files = config.files;
    for (const PortSpec& input : options.inputs) files.add_input(input.source);
    if (options.output) {
      files.add_output("-o", *options.output);
      if (names_classic_pcap("-o", *options.output)) {
        pcap_.emplace(output_.emplace(*options.output));
      } else {
        pcapng_.emplace(output_.emplace(*options.output), highest.value());
      }
      sink = [&](Port port, const Frame& frame) {
        if (pcap_) pcap_->write(clock.now(), frame);
        if (pcapng_) pcapng_->write(port, clock.now(), frame);
        if (options.on_frame_out) options.on_frame_out(port, frame);
      };
    }
    if (options.trace) {
      files.add_output("--trace", *options.trace);
      trace_.emplace(*options.trace);
    }
    if (!options.recorder.is_empty()) {
      recorder.emplace(clock, Recorder::Mode::replay, options.recorder, config, files);
    }
  }

  [[nodiscard]] SwitchNode::Observers observers() {
    return {.tracer = trace_ ? &*trace_ : nullptr, .observer = recorder ? &*recorder : nullptr};
  }

  [[nodiscard]] bool omits_ports() const { return pcap_.has_value(); }

  [[nodiscard]] std::vector<SafeFile*> files() {
    std::vector<SafeFile*> all = recorder ? recorder->files() : std::vector<SafeFile*>{};
    if (output_) all.push_back(&*output_);
    if (trace_) all.push_back(&trace_->file());
    return all;
  }

  void commit() {
    if (output_) output_->flush();
    if (recorder) recorder->finish();
    if (trace_) trace_->commit();
    if (recorder) recorder->commit();
    if (output_) output_->commit();
  }

  FrameSink sink;
  std::optional<Recorder> recorder;

 private:
  std::optional<SafeFile> output_;
  std::optional<PcapWriter> pcap_;
  std::optional<PcapngWriter> pcapng_;
  std::optional<TraceFile> trace_;
};

std::vector<std::string> warnings_of(SwitchNode& node, const InputReport& input,
                                     const Outputs& outputs) {
  std::vector<std::string> warnings;
  if (auto advice = drop_advice(node.core().ledger())) warnings.push_back(std::move(*advice));
  if (input.unstamped_frames > 0) {
    warnings.push_back(fmt::format(
        "{} frames have no timestamp, or one out of range, and were played at a neighbour's time",
        input.unstamped_frames));
  }
  if (input.backward_frames > node.core().ledger().frames_in / 10) {
    warnings.push_back(
        fmt::format("{} frames are stamped before an earlier one, and were played with no gaps "
                    "between them; `reordercap` sorts a capture by time",
                    input.backward_frames));
  }
  const auto ports_used = std::ranges::count_if(
      node.ports(), [](const auto& entry) { return entry.second.totals().frames_out > 0; });
  if (outputs.omits_ports() && ports_used > 1) {
    warnings.push_back(
        fmt::format("frames left by {} ports, and classic pcap cannot say which by which; end the "
                    "output's name in .pcapng to keep that",
                    ports_used));
  }
  return warnings;
}

}  // namespace

std::vector<std::string> ReplayOptions::input_paths() const {
  std::vector<std::string> paths(inputs.size());
  std::ranges::transform(inputs, paths.begin(), &PortSpec::source);
  return paths;
}

SwitchReport replay(SwitchConfig config, const ReplayOptions& options, MergedCaptures& captures) {
  config.is_replay = true;
  const Time first_frame = captures.first_time().value_or(Time{});
  VirtualClock clock{options.recording ? std::min(options.recording->start, first_frame)
                                       : first_frame};
  const PortMtus ports = ports_of(options);
  Outputs outputs{clock, config, options, ports.rbegin()->first};

  FramePool frames;
  std::map<Port, ReplayPort> devices;
  SwitchNode node{clock, frames, config, outputs.observers()};
  for (const auto& [port, mtu] : ports) {
    node.add_port(port, sources_of(port, options))
        .plug(devices.try_emplace(port, port, mtu, outputs.sink).first->second);
  }
  if (outputs.recorder) outputs.recorder->begin(node);
  node.start();

  ReplayClock replay_clock{clock, node};
  CapturePlayer player{options, node, devices, replay_clock, frames};
  captures.for_each_frame(std::bind_front(&CapturePlayer::play, &player), options.on_progress);
  replay_clock.drain(config.program.time_to_settle, options.linger);
  const auto error = spare_older_outputs(captures.cuts(), outputs.files());
  outputs.commit();

  SwitchReport report = SwitchReport::of(node);
  player.input.warnings = warnings_of(node, player.input, outputs);
  report.input = player.input;
  report.error = error;
  return report;
}

}  // namespace triode

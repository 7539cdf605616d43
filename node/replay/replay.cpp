#include "triode/node/replay/replay.hpp"

#include <fmt/ranges.h>

#include "triode/node/recording/trace_file.hpp"
#include "triode/node/replay/capture_player.hpp"
#include "triode/node/replay/cut_input.hpp"
#include "triode/node/replay/drop_advice.hpp"
#include "triode/pcap_io/files/capture_name.hpp"
#include "triode/pcap_io/files/pcap_writer.hpp"

namespace triode {
namespace {

using PortMtus = std::map<Port, std::optional<std::size_t>>;

// The recording's ports, or else 1 and 2, plus any more that the options name.
PortMtus ports_of(const ReplayOptions& options) {
  PortMtus ports = options.recording ? options.recording->mtus : PortMtus{};
  std::uint32_t highest = std::max(options.min_ports, options.recording ? 0U : 2U);
  for (const PortSpec& input : std::span{options.inputs}.subspan(options.recording ? 1 : 0)) {
    highest = std::max({highest, input.port.value(),
                        options.splits ? ConversationSplitter::partner_of(input.port).value() : 0});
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
  Outputs(VirtualClock& clock, const SwitchConfig& config, const ReplayOptions& options,
          Port highest)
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
  Outputs outputs{clock, config, options, ports.empty() ? Port{1} : ports.rbegin()->first};

  FramePool frames;
  ReplayPorts devices{outputs.sink};
  SwitchNode node{clock, frames, config, outputs.observers()};
  devices.serve(node);
  for (const auto& [port, mtu] : ports)
    node.add_port(port, sources_of(port, options)).plug(devices.make(port, mtu));
  if (outputs.recorder) outputs.recorder->begin(node);
  if (options.recording) clock.run_until(std::min(options.recording->loaded, first_frame));
  node.start();
  RequestHandlers handlers;
  serve_switch_requests(handlers, node, devices);
  // A recording holds the commands that its switch began with.
  if (!options.recording || options.has_own_commands) {
    run_first_commands(handlers, config);
    node.after_restart([&] { run_first_commands(handlers, config); });
  }

  ReplayClock replay_clock{clock, node};
  CapturePlayer player{options, {node, devices, handlers, replay_clock, frames}};
  captures.for_each_frame(std::bind_front(&CapturePlayer::play, &player), options.on_progress);
  replay_clock.drain(config.program.time_to_settle, options.linger);
  const auto error = spare_older_outputs(captures.cuts(), outputs.files());
  outputs.commit();

  SwitchReport report = SwitchReport::of(node);
  std::ranges::move(warnings_of(node, player.input, outputs),
                    std::back_inserter(player.input.warnings));
  report.input = player.input;
  report.error = error;
  return report;
}

}  // namespace triode

#include "triode/tools/switch/replay.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "triode/pcap_io/files/capture_name.hpp"
#include "triode/pcap_io/files/pcap_writer.hpp"
#include "triode/pcap_io/live/offload.hpp"
#include "triode/tools/report/cut_input.hpp"
#include "triode/tools/report/switch_report.hpp"
#include "triode/tools/report/trace_file.hpp"
#include "triode/tools/switch/drop_advice.hpp"
#include "triode/tools/switch/pace.hpp"

namespace triode {
namespace {

using FrameSink = std::function<void(Port, const Frame&)>;
using PortMtus = std::map<Port, std::optional<std::size_t>>;

class ReplayPort final : public PortDevice {
 public:
  // With the MTU of a recorded port, it takes what that port did.
  ReplayPort(Port port, std::optional<std::size_t> mtu, const FrameSink& sink)
      : port_{port}, mtu_{mtu}, sink_{sink} {}

  Refused send(Frame frame) override {
    if (!is_up) return refuse("link_down");
    if (mtu_ && !plan_offload(frame, *mtu_)) return refuse("too_big");
    if (sink_) pending_.push_back(std::move(frame));
    ++tally().frames_out;
    return std::nullopt;
  }

  // Writing here, and not on a program's thread, keeps a full disk from passing for its fault.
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
class Player {
 public:
  Player(const ReplayPlan& plan, Appliance& appliance, std::map<Port, ReplayPort>& devices,
         Pace& pace, FramePool& frames)
      : plan_{plan}, appliance_{appliance}, devices_{devices}, pace_{pace}, frames_{frames} {}

  void play(std::size_t input, const CapturedFrame& captured) {
    const bool is_recorded = plan_.recording && input == 0;
    if (is_recorded) {
      if (captured.section > 0) {
        throw InputError{
            fmt::format("{}: more captures are joined to this recording; replay each alone",
                        plan_.inputs.front().source)};
      }
      repeat(FrameNotes::on(captured));
      if (captured.direction == Direction::out) return;
    }
    if (plan_.filter && !plan_.filter->matches(captured)) {
      ++filtered_frames;
      return;
    }
    const Port port = is_recorded ? Port{captured.interface + 1} : plan_.inputs[input].port;
    Cable& cable = cable_at(port);
    pace_.pass_time(captured.time);
    if (captured.bytes_cut > 0) ++cut_frames;
    if (!captured.is_stamped) ++unstamped_frames;
    if (captured.time < latest_) ++backward_frames;
    latest_ = std::max(latest_, captured.time);

    if (captured.link != ethernet_link) {
      cable.refuse(port, "not_ethernet");
    } else if (captured.bytes.size() > max_frame_size) {
      cable.refuse(port, "too_big");
    } else if (is_recorded) {
      cable.arrive(frame_of(captured));
    } else {
      cable.receive(port, frame_of(captured));
    }
    cable.end_batch();
  }

  std::uint64_t cut_frames = 0;
  std::uint64_t filtered_frames = 0;
  std::uint64_t backward_frames = 0;
  std::uint64_t unstamped_frames = 0;

 private:
  void repeat(const FrameNotes& notes) {
    for (const Stall stall : notes.stalls) pace_.repeat(stall);
    for (const auto& [time, port, is_up] : notes.link_changes) {
      if (!devices_.contains(port)) continue;
      pace_.pass_time(time);
      devices_.at(port).is_up = is_up;
      cable_at(port).change_link(is_up);
    }
  }

  Frame frame_of(const CapturedFrame& captured) {
    Frame frame = frames_.frame(captured.bytes);
    frame.marks().bytes_cut = captured.bytes_cut;
    return frame;
  }

  Cable& cable_at(Port port) {
    const auto cable = appliance_.cables().find(port);
    if (cable != appliance_.cables().end()) return cable->second;
    throw InputError{
        fmt::format("{0}: a frame is on interface {1}, which was no port of the recorded switch; "
                    "to play it all "
                    "into one port, give -i 1@{0}",
                    plan_.inputs.front().source, port.value() - 1)};
  }

  const ReplayPlan& plan_;
  Appliance& appliance_;
  std::map<Port, ReplayPort>& devices_;
  Pace& pace_;
  FramePool& frames_;
  Time latest_;
};

// A recording's own ports, or else 1 and 2; and any more that the plan names.
PortMtus ports_of(const ReplayPlan& plan) {
  PortMtus ports = plan.recording ? plan.recording->mtus : PortMtus{};
  std::uint32_t highest = std::max(plan.least_ports, plan.recording ? 0U : 2U);
  for (const PortSpec& input : std::span{plan.inputs}.subspan(plan.recording ? 1 : 0)) {
    highest = std::max(highest, input.port.value());
  }
  for (std::uint32_t number = 1; number <= highest; ++number) ports.try_emplace(Port{number});
  return ports;
}

std::string sources_of(Port port, const ReplayPlan& plan) {
  std::vector<std::string_view> files;
  for (const PortSpec& input : plan.inputs) {
    const bool is_recorded = plan.recording && &input == plan.inputs.data();
    if (is_recorded ? plan.recording->mtus.contains(port) : input.port == port) {
      files.emplace_back(input.source);
    }
  }
  return fmt::format("{}", fmt::join(files, ", "));
}

// The files that a replay writes. None replaces an older one until they are all complete.
class Outputs {
 public:
  Outputs(Clock& clock, const SwitchConfig& config, const ReplayPlan& plan, Port highest)
      : sink{plan.on_frame_out} {
    FilesInUse files{config};
    for (const PortSpec& input : plan.inputs) files.add_input(input.source);
    if (plan.output) {
      files.add_output("-o", *plan.output);
      if (names_classic_pcap("-o", *plan.output)) {
        pcap_.emplace(output_.emplace(*plan.output));
      } else {
        pcapng_.emplace(output_.emplace(*plan.output), highest.value());
      }
      sink = [&](Port port, const Frame& frame) {
        if (pcap_) pcap_->write(clock.now(), frame);
        if (pcapng_) pcapng_->write(port, clock.now(), frame);
        if (plan.on_frame_out) plan.on_frame_out(port, frame);
      };
    }
    if (plan.trace) {
      files.add_output("--trace", *plan.trace);
      trace_.emplace(*plan.trace);
    }
    if (!plan.recorder.is_empty()) {
      recorder.emplace(clock, Recorder::Mode::replay, plan.recorder, config, files);
    }
  }

  [[nodiscard]] Appliance::Onlookers onlookers() {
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

std::vector<std::string> warnings_of(Appliance& appliance, const Player& player,
                                     const Outputs& outputs) {
  std::vector<std::string> warnings;
  if (auto advice = drop_advice(appliance.core().ledger())) warnings.push_back(std::move(*advice));
  if (player.unstamped_frames > 0) {
    warnings.push_back(fmt::format(
        "{} frames have no timestamp, or one out of range, and were played at a neighbour's time",
        player.unstamped_frames));
  }
  if (player.backward_frames > appliance.core().ledger().frames_in / 10) {
    warnings.push_back(
        fmt::format("{} frames are stamped before an earlier one, and were played with no gaps "
                    "between them; `reordercap` sorts a capture by time",
                    player.backward_frames));
  }
  const auto ports_used = std::ranges::count_if(
      appliance.cables(), [](const auto& entry) { return entry.second.totals().frames_out > 0; });
  if (outputs.omits_ports() && ports_used > 1) {
    warnings.push_back(
        fmt::format("frames left by {} ports, and classic pcap cannot say which by which; end the "
                    "output's name in .pcapng to keep that",
                    ports_used));
  }
  return warnings;
}

}  // namespace

std::vector<std::string> ReplayPlan::input_paths() const {
  std::vector<std::string> paths(inputs.size());
  std::ranges::transform(inputs, paths.begin(), &PortSpec::source);
  return paths;
}

Report replay(SwitchConfig config, const ReplayPlan& plan, MergedCaptures& captures) {
  Duration time_to_age{};
  for (JobConfig& job : config.jobs) {
    job.job.adopts_epochs = true;
    time_to_age = std::max(time_to_age, 2 * job.mitigation.timeout);
  }
  const Time first_frame = captures.first_time().value_or(Time{});
  VirtualClock clock{plan.recording ? std::min(plan.recording->start, first_frame) : first_frame};
  const PortMtus ports = ports_of(plan);
  Outputs outputs{clock, config, plan, ports.rbegin()->first};

  FramePool frames;
  std::map<Port, ReplayPort> devices;
  Appliance appliance{clock, frames, config, outputs.onlookers()};
  for (const auto& [port, mtu] : ports) {
    appliance.add_port(port, sources_of(port, plan))
        .plug(devices.try_emplace(port, port, mtu, outputs.sink).first->second);
  }
  if (outputs.recorder) outputs.recorder->begin(appliance);
  appliance.start();

  Pace pace{clock, appliance};
  Player player{plan, appliance, devices, pace, frames};
  captures.for_each_frame(std::bind_front(&Player::play, &player), plan.on_progress);
  pace.run_out(time_to_age, plan.linger);
  const bool is_cut = !captures.cuts().empty();
  const std::string error = is_cut ? spare_older_outputs(captures.cuts(), outputs.files()) : "";
  outputs.commit();

  Report report = switch_report(appliance);
  report["cut_frames"] = player.cut_frames;
  report["filtered_frames"] = player.filtered_frames;
  report["backward_frames"] = player.backward_frames;
  report["unstamped_frames"] = player.unstamped_frames;
  report["warnings"] = warnings_of(appliance, player, outputs);
  if (is_cut) report["error"] = error;
  return report;
}

}  // namespace triode

#include "triode/tools/switch/replay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>

#include "triode/pcap_io/capture_reader.hpp"
#include "triode/pcap_io/pcapng_writer.hpp"
#include "triode/tools/report/switch_report.hpp"
#include "triode/tools/report/trace_file.hpp"
#include "triode/tools/switch/outputs.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

// The frames of several captures, earliest first. Each file's own order holds whatever its stamps.
class MergedInputs {
 public:
  struct Input {
    Port port;
    CaptureReader reader;
    std::optional<CapturedFrame> next;
  };

  explicit MergedInputs(std::span<const PortSpec> specs) {
    for (const auto& [port, file] : specs)
      advance(inputs_.emplace_back(Input{.port = port, .reader = CaptureReader{file}}));
  }

  // The input whose frame is next, or null after the last.
  Input* earliest() {
    const auto first = std::ranges::min_element(inputs_, {}, [](const Input& input) {
      return input.next ? input.next->time : Time::max();
    });
    return first != inputs_.end() && first->next ? &*first : nullptr;
  }

  void advance(Input& input) {
    try {
      input.next = input.reader.next();
    } catch (const CaptureCutShort& error) {
      input.next.reset();
      damage_.emplace_back(error.what());
    }
  }

  [[nodiscard]] const std::vector<std::string>& damage() const { return damage_; }

 private:
  std::deque<Input> inputs_;
  std::vector<std::string> damage_;
};

class RecordingPort final : public PortDevice {
 public:
  using Recorder = std::function<void(Port, const Frame&)>;

  RecordingPort(Port port, const Recorder& recorder) : port_{port}, recorder_{recorder} {}

  std::optional<DropReason> send(Frame frame) override {
    if (recorder_) pending_.push_back(std::move(frame));
    ++tally().frames_out;
    return std::nullopt;
  }

  // Writing here, and not on a program's thread, keeps a full disk from passing for its fault.
  void flush() override {
    for (const Frame& frame : pending_) recorder_(port_, frame);
    pending_.clear();
  }

 private:
  Port port_;
  const Recorder& recorder_;
  std::vector<Frame> pending_;
};

// Moves a replay's clock.
class Pace {
 public:
  Pace(VirtualClock& clock, const Switch& core) : clock_{clock}, core_{core} {}

  // Timers tick through the start of a silence, and its end. The rest passes in a few jumps, after
  // each of which every timer that is due ticks once: enough for even the slowest sweep to age what
  // is idle. No jump lands on a frame, which would race with all those ticks.
  void pass_time(Time until) {
    constexpr Duration ticking_silence = 60s;
    constexpr int jumps = 8;
    const Time last_landing = until - 100ms;
    if (last_landing - clock_.now() > ticking_silence) {
      clock_.run_for(ticking_silence);
      for (int left = jumps; left > 0; --left) {
        const Time limit = std::min(last_landing, clock_.now() + 1s);
        run_while([&] { return core_.is_busy() && clock_.next_alarm() <= limit; });
        clock_.jump_to(clock_.now() + ((last_landing - clock_.now()) / left));
      }
    }
    clock_.run_until(until);
  }

  template <std::predicate Condition>
  void run_while(const Condition& condition) {
    for (auto due = clock_.next_alarm(); due && condition(); due = clock_.next_alarm()) {
      clock_.run_until(*due);
    }
  }

 private:
  VirtualClock& clock_;
  const Switch& core_;
};

std::string sources_of(Port port, std::span<const PortSpec> inputs) {
  std::vector<std::string_view> files;
  for (const PortSpec& input : inputs) {
    if (input.port == port) files.emplace_back(input.source);
  }
  return fmt::format("{}", fmt::join(files, ", "));
}

void play(MergedInputs& inputs, Pace& pace, FramePool& frames, Ingress& ingress) {
  while (MergedInputs::Input* input = inputs.earliest()) {
    const CapturedFrame captured = input->next.value_or(CapturedFrame{});
    pace.pass_time(captured.time);
    if (input->reader.is_ethernet()) {
      Frame frame = frames.frame(captured.bytes);
      frame.marks().bytes_cut = captured.bytes_cut;
      ingress.receive(input->port, std::move(frame));
    } else {
      ingress.refuse(input->port, "not_ethernet");
    }
    ingress.end_batch();
    inputs.advance(*input);
  }
}

// Blocks age from when their packets are done. That wait is bounded, because timers that never rest
// can keep packets from a small pool for ever.
void run_out(VirtualClock& clock, Switch& core, Duration time_to_age, Duration linger) {
  Pace pace{clock, core};
  const Time last_frame = clock.now();
  if (time_to_age > 0s) {
    pace.run_while([&] { return core.ledger().in_flight() > 0 && clock.now() < last_frame + 1s; });
    clock.run_for(time_to_age);
  }
  clock.run_until(last_frame + linger);
  core.stop_timers();
  pace.run_while([&] { return core.is_busy(); });
}

}  // namespace

Report replay(SwitchConfig config, const ReplayPlan& plan) {
  Duration time_to_age{};
  for (JobConfig& job : config.jobs) {
    job.job.adopts_epochs = true;
    time_to_age = std::max(time_to_age, 2 * job.mitigation.timeout);
  }
  FilesInUse files{config};
  std::uint32_t port_count = plan.least_ports;
  for (const PortSpec& input : plan.inputs) {
    port_count = std::max(port_count, input.port.value());
    files.add_input(input.source);
  }

  MergedInputs merged{plan.inputs};
  const MergedInputs::Input* first = merged.earliest();
  VirtualClock clock{first != nullptr && first->next ? first->next->time : Time{}};

  RecordingPort::Recorder recorder = plan.on_frame_out;
  std::optional<PcapngWriter> writer;
  if (plan.output) {
    files.add_output("-o", *plan.output);
    recorder = [&, &file = writer.emplace(*plan.output, port_count)](Port port,
                                                                     const Frame& frame) {
      file.write(port, clock.now(), frame);
      if (plan.on_frame_out) plan.on_frame_out(port, frame);
    };
  }
  std::optional<TraceFile> trace;
  if (plan.trace) {
    files.add_output("--trace", *plan.trace);
    trace.emplace(*plan.trace);
  }

  FramePool frames;
  std::deque<RecordingPort> devices;
  Appliance appliance{clock, frames, config, trace ? &*trace : nullptr};
  for (std::uint32_t number = 1; number <= port_count; ++number) {
    const Port port{number};
    appliance.attach(port, sources_of(port, plan.inputs), devices.emplace_back(port, recorder));
  }
  appliance.start();

  Pace pace{clock, appliance.core()};
  play(merged, pace, frames, appliance.core().ingress());
  run_out(clock, appliance.core(), time_to_age, plan.linger);
  if (trace) trace->commit();
  if (writer) writer->commit();

  Report report = switch_report(appliance);
  if (!merged.damage().empty())
    report["error"] = fmt::format("{}", fmt::join(merged.damage(), "; "));
  return report;
}

}  // namespace triode

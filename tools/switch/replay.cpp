#include "triode/tools/switch/replay.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>

#include "triode/pcap_io/capture_reader.hpp"
#include "triode/pcap_io/pcapng_writer.hpp"
#include "triode/tools/report/switch_report.hpp"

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
  RecordingPort(Port port, const Clock& clock, PcapngWriter* writer)
      : port_{port}, clock_{clock}, writer_{writer} {}

  std::optional<DropReason> send(Frame frame) override {
    if (writer_ != nullptr) pending_.push_back(std::move(frame));
    ++tally().frames_out;
    return std::nullopt;
  }

  // Writing here, and not on a program's thread, keeps a full disk from passing for its fault.
  void flush() override {
    for (const Frame& frame : pending_) writer_->write(port_, clock_.now(), frame);
    pending_.clear();
  }

 private:
  Port port_;
  const Clock& clock_;
  PcapngWriter* writer_;
  std::vector<Frame> pending_;
};

// Timers tick through the start of a silence. The rest passes in a few jumps, after each of which
// every timer that is due ticks once: enough for even the slowest sweep to age what is idle.
void pass_time(VirtualClock& clock, Time until) {
  constexpr Duration ticking_silence = 60s;
  constexpr int jumps = 8;
  if (until - clock.now() > ticking_silence) {
    clock.run_for(ticking_silence);
    for (int left = jumps; left > 0; --left)
      clock.jump_to(clock.now() + ((until - clock.now()) / left));
  }
  clock.run_until(until);
}

bool is_standard_output(const std::filesystem::path& path) {
  struct stat named{};
  struct stat standard{};
  return path == "-" || (::stat(path.c_str(), &named) == 0 &&
                         ::fstat(STDOUT_FILENO, &standard) == 0 && !S_ISCHR(named.st_mode) &&
                         named.st_dev == standard.st_dev && named.st_ino == standard.st_ino);
}

void check_output(const std::filesystem::path& output, const SwitchConfig& config,
                  std::span<const PortSpec> inputs) {
  if (output.empty() || is_standard_output(output)) {
    throw InputError{"-o: give a file's name; standard output carries the report"};
  }
  std::vector<std::filesystem::path> files{config.file.value_or("")};
  for (const PortSpec& input : inputs) files.emplace_back(input.source);
  for (const std::filesystem::path& file : files) {
    if (std::error_code absent; std::filesystem::equivalent(file, output, absent)) {
      throw InputError{fmt::format("{} is both an input and the output; choose another output",
                                   output.string())};
    }
  }
}

std::string sources_of(Port port, std::span<const PortSpec> inputs) {
  std::vector<std::string_view> files;
  for (const PortSpec& input : inputs) {
    if (input.port == port) files.emplace_back(input.source);
  }
  return fmt::format("{}", fmt::join(files, ", "));
}

void play(MergedInputs& inputs, VirtualClock& clock, FramePool& frames, Ingress& ingress) {
  while (MergedInputs::Input* input = inputs.earliest()) {
    const CapturedFrame captured = input->next.value_or(CapturedFrame{});
    pass_time(clock, captured.time);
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

}  // namespace

Report replay(SwitchConfig config, std::span<const PortSpec> inputs,
              const std::optional<std::filesystem::path>& output) {
  Duration time_to_age{};
  for (JobConfig& job : config.jobs) {
    job.job.adopts_epochs = true;
    time_to_age = std::max(time_to_age, 2 * job.mitigation.timeout);
  }
  std::uint32_t port_count = 2;
  for (const PortSpec& input : inputs) port_count = std::max(port_count, input.port.value());

  MergedInputs merged{inputs};
  std::optional<PcapngWriter> writer;
  if (output) {
    check_output(*output, config, inputs);
    writer.emplace(*output, port_count);
  }

  const MergedInputs::Input* first = merged.earliest();
  VirtualClock clock{first != nullptr && first->next ? first->next->time : Time{}};
  FramePool frames;
  std::deque<RecordingPort> devices;
  Chip chip{clock, frames, config.chip};
  std::vector<ReportedPort> reported;
  for (std::uint32_t number = 1; number <= port_count; ++number) {
    const Port port{number};
    RecordingPort& device = devices.emplace_back(port, clock, writer ? &*writer : nullptr);
    chip.attach(port, device);
    reported.push_back({.port = port, .source = sources_of(port, inputs), .device = device});
  }
  const std::vector<RunningJob> jobs = load_program(chip, config);

  play(merged, clock, frames, chip.ingress());
  clock.run_for(time_to_age);
  if (writer) writer->commit();

  Report report = switch_report(config.program, chip, reported, jobs);
  if (!merged.damage().empty())
    report["error"] = fmt::format("{}", fmt::join(merged.damage(), "; "));
  return report;
}

}  // namespace triode

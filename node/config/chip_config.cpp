#include "triode/node/config/chip_config.hpp"

#include <fmt/format.h>

namespace triode {
namespace {

using namespace std::chrono_literals;

// A process holds only about 32,000 stacks with guard pages.
constexpr std::size_t max_threads = 16'384;
constexpr std::size_t default_threads_per_engine = 20;

template <class T>
void take(T& setting, const std::optional<T>& given) {
  setting = given.value_or(setting);
}

ChipSpeeds read_speeds(const Settings& chip) {
  constexpr Range<Duration> latencies{0s, 1s};
  constexpr Range<std::size_t> banks{1, 4096};
  constexpr Range<std::size_t> widths{1, 65'536};
  ChipSpeeds speeds;
  take(speeds.clock, chip.frequency("clock", {Frequency{1'000'000}, Frequency{1'000'000'000'000}}));
  take(speeds.processing_engines, chip.count("processing_engines", {1, max_threads}));
  take(speeds.to_issue_xtxn.count, chip.count("xtxn_issue_cycles", {0, 1'000'000}));
  take(speeds.rmw_engines.count, chip.count("rmw_engines", banks));
  take(speeds.rmw_engines.bytes_per_cycle, chip.count("rmw_bytes_per_cycle", widths));
  take(speeds.packet_buffer.count, chip.count("packet_buffer_banks", banks));
  take(speeds.packet_buffer.bytes_per_cycle, chip.count("packet_buffer_bytes_per_cycle", widths));
  take(speeds.on_chip_latency, chip.duration("on_chip_latency", latencies));
  take(speeds.off_chip_latency, chip.duration("off_chip_latency", latencies));
  take(speeds.packet_buffer_latency, chip.duration("packet_buffer_latency", latencies));
  return speeds;
}

ThreadLimits read_limits(const Settings& chip) {
  ThreadLimits limits;
  take(limits.head, chip.count("head", {ThreadLimits::min_head, Frame::max_headers}));
  limits.unsplit_up_to = chip.count("unsplit_up_to", {limits.head, Frame::max_headers})
                             .value_or(std::max(limits.unsplit_up_to, limits.head));
  take(limits.local_memory, chip.size("local_memory", {ByteSize{512}, mebibytes(1)}));
  take(limits.xtxns, chip.count("xtxn_budget", {1, 1'000'000'000}));
  take(limits.outstanding_xtxns, chip.count("outstanding_xtxns", {1, 1024}));
  return limits;
}

std::size_t read_pool_size(const Settings& box, const Settings& chip, std::size_t engines) {
  const auto whole = box.count("threads", {1, max_threads});
  const auto each = chip.count("threads_per_engine", {1, max_threads});
  if (whole && each) chip.fail("threads_per_engine", "switch.threads sets the pool too; keep one");
  const std::size_t threads = whole.value_or(engines * each.value_or(default_threads_per_engine));
  if (threads > max_threads) {
    chip.fail(
        each ? "threads_per_engine" : "processing_engines",
        fmt::format("that makes {} threads, and the pool holds at most {}", threads, max_threads));
  }
  return threads;
}

}  // namespace

SwitchSettings read_chip(const Settings& file) {
  const Settings chip = file.table("chip");
  chip.allow_only({"clock", "processing_engines", "threads_per_engine", "xtxn_issue_cycles",
                   "rmw_engines", "rmw_bytes_per_cycle", "packet_buffer_banks",
                   "packet_buffer_bytes_per_cycle", "on_chip_latency", "off_chip_latency",
                   "packet_buffer_latency", "on_chip_memory", "head", "unsplit_up_to",
                   "local_memory", "xtxn_budget", "outstanding_xtxns", "waiting_packets",
                   "held_packets"});
  constexpr Range<std::size_t> packets{1, 1U << 24U};
  SwitchSettings settings{.limits = read_limits(chip), .speeds = read_speeds(chip)};
  settings.threads = read_pool_size(file.table("switch"), chip, settings.speeds.processing_engines);
  take(settings.on_chip_memory, chip.size("on_chip_memory", {ByteSize{0}, mebibytes(1U << 20U)}));
  take(settings.dispatch.waiting_packets, chip.count("waiting_packets", packets));
  take(settings.dispatch.held_packets, chip.count("held_packets", packets));
  return settings;
}

}  // namespace triode

#include "triode/node/switch/switch_report.hpp"

#include <cmath>

namespace triode {
namespace {

LinkReport link_report(const Link& link) {
  const LinkCounters& carried = link.counters();
  const std::vector<std::uint64_t>& peaks = carried.queue.bins();
  LinkReport report{LinkTotals{carried.frames, carried.bytes, carried.lost, carried.queue_drops,
                               carried.marks, peaks.empty() ? 0 : std::ranges::max(peaks)}};
  if (!peaks.empty()) report.queue_bytes = SeriesRecord::of(carried.queue);
  return report;
}

Omittable<LinkReport> link_report(const std::optional<Link>& link) {
  return link ? Omittable<LinkReport>{link_report(*link)} : std::nullopt;
}

PortReport port_report(const Switch& core, Port port, const EmulatedPort& emulated) {
  const DeviceCounters counters = emulated.totals();
  PortReport report{.port = port,
                    .source = emulated.source(),
                    .frames_in = core.frames_in(port),
                    .frames_out = counters.frames_out,
                    .dropped_out = counters.dropped_out.by_reason(),
                    .kernel_drops = counters.kernel_drops,
                    .link_in = link_report(emulated.link(Direction::in)),
                    .link_out = link_report(emulated.link(Direction::out)),
                    .bytes_in = emulated.bytes(Direction::in),
                    .bytes_out = emulated.bytes(Direction::out),
                    .state = emulated.is_up() ? PortState::up : PortState::down};
  if (!emulated.is_plugged()) report.state = PortState::removed;
  if (!emulated.io().empty()) report.io.emplace(emulated.io());
  return report;
}

ChipReport chip_report(const ChipTiming& timing, std::size_t pool_size) {
  const auto rounded = [](double number) { return std::round(number * 1e6) / 1e6; };
  const auto microseconds = [](std::optional<Duration> time) {
    return time ? std::optional{reported_microseconds(*time)} : std::nullopt;
  };
  const auto engines = [&](const ChipUsage::Engines& some) {
    return ChipReport::Engines{some.count, rounded(some.mean_share), rounded(some.busiest_share)};
  };
  const auto latency = [&](double share) {
    return microseconds(timing.latencies().percentile(share));
  };
  const ChipUsage usage = timing.usage();
  return {.span_us = microseconds(usage.span),
          .xtxns = usage.xtxns,
          .threads = {pool_size, rounded(usage.mean_threads / static_cast<double>(pool_size)),
                      rounded(usage.mean_threads), usage.peak_threads},
          .peak_waiting_packets = usage.peak_waiting_packets,
          .processing_engines = engines(usage.processing_engines),
          .rmw_engines = engines(usage.rmw_engines),
          .packet_buffer_banks = engines(usage.packet_buffer),
          .latency_us = {microseconds(timing.latencies().mean()), latency(0.5), latency(0.9),
                         latency(0.99), latency(1)}};
}

}  // namespace

SwitchReport SwitchReport::of(const SwitchNode& node) {
  const Switch& core = node.core();
  const Ledger& ledger = core.ledger();
  const TimerCounters& timers = core.timer_counters();
  SwitchReport report{.program = node.program().name(),
                      .frames_in = ledger.frames_in,
                      .forwarded = ledger.forwarded,
                      .consumed = ledger.consumed,
                      .dropped = ledger.dropped.by_reason(),
                      .timer_ticks = timers.ticks,
                      .skipped_ticks = timers.skipped_ticks,
                      .failed_ticks = timers.failed_ticks.by_reason(),
                      .shuffle = core.settings().shuffle};
  for (const auto& [port, emulated] : node.ports())
    report.frames_out += report.ports.emplace_back(port_report(core, port, emulated)).frames_out;
  for (const auto& [name, cell] : core.registry().counters()) report.counters[name] = cell->at(0);
  const ControllerQueue& controller = core.controller();
  ControllerReport sent{.taken = controller.counters().frames_out, .waiting = controller.size()};
  for (const auto& [reason, count] : controller.counters().dropped_out.by_reason())
    sent.dropped += count;
  if (sent.taken + sent.waiting + sent.dropped > 0) report.controller = sent;
  if (const AggregationQueue* queue = node.aggregation_queue())
    report.aggregation_queue = link_report(queue->link());
  node.program().report(report.programs);
  if (const ChipTiming* timing = core.timing())
    report.chip = chip_report(*timing, core.settings().threads);
  return report;
}

}  // namespace triode

#include "triode/tools/report/timing_report.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

namespace triode {
namespace {

double rounded(double number) { return std::round(number * 1e6) / 1e6; }

Report microseconds(std::optional<Duration> time) {
  if (!time) return nullptr;
  return std::chrono::duration<double, std::micro>{*time}.count();
}

Report engines_report(const ChipUsage::Engines& engines) {
  return {{"count", engines.count},
          {"utilisation", rounded(engines.mean_share)},
          {"busiest", rounded(engines.busiest_share)}};
}

}  // namespace

Report timing_report(const ChipTiming& timing, std::size_t pool_size) {
  const ChipUsage usage = timing.usage();
  const Latencies& latencies = timing.latencies();
  return {{"span_us", microseconds(usage.span)},
          {"xtxns", usage.xtxns},
          {"threads",
           {{"count", pool_size},
            {"utilisation", rounded(usage.mean_threads / static_cast<double>(pool_size))},
            {"mean", rounded(usage.mean_threads)},
            {"peak", usage.peak_threads}}},
          {"peak_waiting_packets", usage.peak_waiting_packets},
          {"processing_engines", engines_report(usage.processing_engines)},
          {"rmw_engines", engines_report(usage.rmw_engines)},
          {"packet_buffer_banks", engines_report(usage.packet_buffer)},
          {"latency_us",
           {{"mean", microseconds(latencies.mean())},
            {"p50", microseconds(latencies.percentile(0.5))},
            {"p90", microseconds(latencies.percentile(0.9))},
            {"p99", microseconds(latencies.percentile(0.99))},
            {"max", microseconds(latencies.percentile(1))}}}};
}

}  // namespace triode

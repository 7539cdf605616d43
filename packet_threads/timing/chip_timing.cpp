#include "triode/packet_threads/timing/chip_timing.hpp"

#include <algorithm>
#include <cmath>

namespace triode {

void LatencyHistogram::record(Duration latency) {
  ++buckets_[Buckets::of(latency)];
  ++count_;
  total_nanoseconds_ += static_cast<double>(latency.count());
  longest_ = std::max(longest_, latency);
}

std::optional<Duration> LatencyHistogram::mean() const {
  if (count_ == 0) return std::nullopt;
  return Duration{std::llround(total_nanoseconds_ / static_cast<double>(count_))};
}

std::optional<Duration> LatencyHistogram::percentile(double share) const {
  const auto top = Buckets::percentile(share, [&](std::size_t bucket) { return buckets_[bucket]; });
  return top ? std::optional{std::min(*top, longest_)} : std::nullopt;
}

ChipTiming::Instant ChipTiming::Instant::operator+(Picoseconds duration) const {
  const Picoseconds sum = offset + duration;
  const auto whole = std::chrono::floor<Duration>(sum + Picoseconds{500});
  return {.nearest = nearest + whole, .offset = sum - whole};
}

ChipTiming::ChipTiming(const ChipSpeeds& speeds, std::size_t threads)
    : speeds_{speeds},
      threads_(threads),
      processing_engines_(speeds.processing_engines),
      rmw_engines_(speeds.rmw_engines.count),
      packet_buffer_(speeds.packet_buffer.count) {}

void ChipTiming::start(ThreadId thread, Time now) {
  const auto engine = std::ranges::min_element(processing_engines_, {}, [](const Engine& each) {
    return std::pair{each.threads, each.free_at};
  });
  ++engine->threads;
  ThreadState& state = state_at(thread, now);
  state.engine = static_cast<std::size_t>(engine - processing_engines_.begin());
  state.started = now;
  if (!first_start_) first_start_ = now;
  counts_.peak_threads = std::max(counts_.peak_threads, ++running_);
}

void ChipTiming::end(ThreadId thread, Time now) {
  const ThreadState& state = threads_[thread.value()];
  --processing_engines_[state.engine].threads;
  --running_;
  thread_time_ += now - state.started;
  last_end_ = std::max(last_end_, now);
}

Time ChipTiming::compute(ThreadId thread, Time now, Cycles cycles) {
  if (cycles.count == 0) return now;
  ThreadState& state = state_at(thread, now);
  state.ready_at = serve(processing_engines_[state.engine], state.ready_at, cycles);
  return state.ready_at.nearest;
}

Time ChipTiming::transact(ThreadId thread, Time now, const Xtxn& xtxn, bool thread_waits) {
  using Memory = Store::Memory;
  const Memory memory = xtxn.table != nullptr ? xtxn.table->site().memory : Memory::packet_buffer;
  const bool is_shared = memory != Memory::packet_buffer;
  const MemoryBanks& banks = is_shared ? speeds_.rmw_engines : speeds_.packet_buffer;
  const Duration shared_latency =
      memory == Memory::on_chip ? speeds_.on_chip_latency : speeds_.off_chip_latency;
  // Threads that run at once have their tails in different banks.
  const std::size_t address = xtxn.table != nullptr
                                  ? xtxn.table->site().first_bank + (xtxn.address % banks.count)
                                  : thread.value();
  Engine& engine = (is_shared ? rmw_engines_ : packet_buffer_)[address % banks.count];
  const Cycles cycles{1 + ((std::max<std::size_t>(xtxn.bytes, 1) - 1) / banks.bytes_per_cycle)};

  ThreadState& state = state_at(thread, now);
  const Instant reply = serve(engine, state.ready_at, cycles) +
                        (is_shared ? shared_latency : speeds_.packet_buffer_latency);
  if (thread_waits) state.ready_at = reply;
  ++counts_.xtxns;
  return reply.nearest;
}

// A thread that woke on time keeps its fraction of a nanosecond, so that rounding does not add up.
ChipTiming::ThreadState& ChipTiming::state_at(ThreadId thread, Time now) {
  ThreadState& state = threads_[thread.value()];
  if (state.ready_at.nearest != now) state.ready_at = {.nearest = now};
  return state;
}

ChipTiming::Instant ChipTiming::serve(Engine& engine, Instant from, Cycles cycles) {
  const std::chrono::duration<double> time{static_cast<double>(cycles.count) /
                                           static_cast<double>(speeds_.clock.hertz)};
  engine.busy += time;
  engine.free_at = std::max(engine.free_at, from) + std::chrono::round<Picoseconds>(time);
  last_end_ = std::max(last_end_, engine.free_at.nearest);
  return engine.free_at;
}

void ChipTiming::note_waiting_packets(std::size_t count) {
  counts_.peak_waiting_packets = std::max(counts_.peak_waiting_packets, count);
}

ChipUsage ChipTiming::usage() const {
  ChipUsage usage = counts_;
  usage.span = last_end_ - first_start_.value_or(last_end_);
  const std::chrono::duration<double> span = std::max(usage.span, Duration{1});
  const auto usage_of = [&](const std::vector<Engine>& engines) {
    ChipUsage::Engines shares{.count = engines.size()};
    for (const Engine& engine : engines) {
      const double share = std::min(engine.busy / span, 1.0);  // the span's ends are rounded
      shares.mean_share += share / static_cast<double>(engines.size());
      shares.busiest_share = std::max(shares.busiest_share, share);
    }
    return shares;
  };
  usage.mean_threads = thread_time_ / span;
  usage.processing_engines = usage_of(processing_engines_);
  usage.rmw_engines = usage_of(rmw_engines_);
  usage.packet_buffer = usage_of(packet_buffer_);
  return usage;
}

}  // namespace triode

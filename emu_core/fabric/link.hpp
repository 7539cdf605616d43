// One direction of an emulated Ethernet link, with a rate, a queue that marks ECN, delay, jitter
// and loss. It never reorders frames.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <optional>
#include <random>

#include "triode/emu_core/fabric/device.hpp"
#include "triode/emu_core/fabric/ecn_marker.hpp"
#include "triode/emu_core/time/clock.hpp"
#include "triode/emu_core/time/time_series.hpp"

namespace triode {

struct LinkSettings {
  std::optional<BitRate> rate;
  ByteSize queue = mebibytes(1);  // for frames that wait to be transmitted
  Duration delay{};
  Duration jitter{};  // the delay is uniform within this much either way
  double loss = 0;
  std::optional<ByteSize> ecn_threshold;  // see EcnMarker

  [[nodiscard]] bool is_ideal() const { return !rate && delay == Duration{} && loss == 0; }
};

// Counts the padding of a short frame, and the preamble, check sequence and inter-frame gap.
constexpr std::size_t size_on_the_wire(std::size_t frame_size) {
  constexpr std::size_t shortest = 60;
  constexpr std::size_t overhead = 8 + 4 + 12;
  return std::max(frame_size, shortest) + overhead;
}

struct LinkCounters {
  std::uint64_t frames = 0;  // transmitted, including those then lost
  std::uint64_t bytes = 0;   // of those frames, by size_on_the_wire()
  std::uint64_t lost = 0;
  std::uint64_t queue_drops = 0;
  std::uint64_t marks = 0;
  TimeSeries queue{TimeSeries::Keep::peak};  // the bytes that frames found ahead of them
};

class Link : Pinned {
 public:
  // The limit on frames that are queued or in flight. Beyond it, a frame is dropped as if the queue
  // were full.
  static constexpr ByteSize max_held = mebibytes(512);

  struct FarEnd {
    std::function<void(Frame)> receive;
    std::function<void()> end_batch;
  };

  Link(Clock& clock, const LinkSettings& settings, std::seed_seq& seed, FarEnd far_end);

  // The frames that still wait leave at the new rate, and take the new delay.
  void change(const LinkSettings& settings);
  // Takes a frame, or says why it will never arrive.
  Refused send(Frame frame);
  // Discards the frames that are on their way, and returns their number.
  std::size_t cut();
  // When the last frame in flight will arrive, or nothing if there is none.
  [[nodiscard]] std::optional<Time> last_arrival() const;
  // The bytes on the wire that have yet to leave.
  [[nodiscard]] ByteSize backlog() const;
  [[nodiscard]] const LinkCounters& counters() const { return counters_; }

 private:
  struct FrameInFlight {
    Time departure;
    Time arrival;
    Frame frame;
  };

  // When the frame's last bit leaves, or nothing if the queue has no room for it.
  std::optional<Time> transmit(Frame& frame, std::size_t wire_size);
  Duration next_delay();
  double next_uniform();
  void deliver();

  Clock& clock_;
  LinkSettings settings_;
  EcnMarker marker_;
  FarEnd far_end_;
  std::mt19937_64 random_;
  Time free_at_;
  std::uint64_t remainder_ = 0;  // free_at_'s rounding error, in nanoseconds times the rate
  std::deque<FrameInFlight> in_flight_;
  ByteSize held_;
  LinkCounters counters_;
  Alarm alarm_{clock_, [this] { deliver(); }};
};

}  // namespace triode

// A worker's congestion control: how many blocks it may have in the network.
//
// It follows DCTCP, and reacts to marks in proportion to how many there are. Every worker of a job
// sees the same results with the same marks, so their windows move together.
#pragma once

#include <cmath>
#include <limits>

#include "triode/aggregation/wire/control.hpp"
#include "triode/aggregation/worker/round_trips.hpp"

namespace triode {

class CongestionWindow {
 public:
  CongestionWindow(const RunSettings& terms, Duration round_trip);

  // The size at which growth and cuts cancel out, if this share of results is marked.
  static double steady_size(double marked_share);

  // It can be less than 1, when many jobs share a short queue. Pacing then makes up the difference.
  [[nodiscard]] double size() const { return size_; }
  [[nodiscard]] bool has_room_beyond(std::size_t blocks) const {
    return static_cast<double>(blocks) < size_;
  }
  // The time between blocks that spreads the window over a round trip, or zero for none.
  [[nodiscard]] Duration pacing_gap(const RoundTrips& round_trips) const;

  void on_result(const Message& result, std::size_t in_flight, const RoundTrips& round_trips);
  // One of this worker's own packets, or a result on its way here, was lost.
  void on_loss(Time sent, RoundTrips& round_trips, Time now);
  void on_idle(Duration idle, const RoundTrips& round_trips);

 private:
  [[nodiscard]] double growth_in_a_round(const RoundTrips& round_trips) const;
  [[nodiscard]] double gentle_growth() const;
  [[nodiscard]] double enough_for(Duration round_trip) const;
  void on_mark(double share, const RoundTrips& round_trips);
  void shrink(double factor, double floor, const RoundTrips& round_trips);
  void count_for_loss_rate(bool is_lost);

  double max_;
  Duration min_gap_;
  double size_;
  double rounds_since_mark_ = std::numeric_limits<double>::infinity();
  double marked_share_ = 0.5;  // DCTCP's alpha
  double loss_rate_ = 0;
  double quiet_rounds_ = 0;  // round trips since the last sign of congestion
  bool is_in_slow_start_ = true;
  Time last_cut_for_loss_;
  // A round lasts for the results of one window, as it was when the round began.
  double round_size_ = 1;
  double left_in_round_ = 0;
};

}  // namespace triode

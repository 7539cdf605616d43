#include "triode/aggregation/worker/congestion_window.hpp"

namespace triode {
namespace {

constexpr double initial_window = 16;  // if the job's speed is unknown
constexpr double spare_blocks = 8;
constexpr double min_window = 1.0 / 16;
// For the time of a full packet on a link that is slower than the job was told.
constexpr Duration slow_link_allowance = std::chrono::milliseconds{5};
constexpr Duration max_pacing_gap = std::chrono::milliseconds{250};
constexpr double marked_share_gain = 1.0 / 8;
// Above this, marks are so lasting that a short queue must be overflowing.
constexpr double severe_marked_share = 0.55;

// After so many rounds with no sign of congestion, the growth doubles in every second round.
constexpr double patient_rounds = 8;
constexpr double fastest_growth = 0.25;

// Loss counts as congestion only beside a queue that does not mark, or if random loss could hardly
// explain it.
constexpr double queueing_ratio = 1.25;
constexpr double rounds_to_forget_marks = 32;
constexpr double deepest_cut_for_delay = 0.7;
constexpr double heavy_loss = 0.12;
constexpr double min_window_for_heavy_loss = 4;
constexpr double min_packets_in_loss_rate = 64;

double ratio(Duration one, Duration other) {
  return static_cast<double>(one.count()) / static_cast<double>(other.count());
}

// A running mean that reaches zero, since denormal numbers are slow.
void average_in(double& mean, bool sample, double gain) {
  mean += ((sample ? 1 : 0) - mean) * gain;
  if (mean < 1e-9) mean = 0;
}

}  // namespace

CongestionWindow::CongestionWindow(const RunSettings& terms, Duration round_trip)
    : max_{static_cast<double>(terms.window)},
      min_gap_{terms.gap},
      size_{std::min(terms.gap > Duration{} ? enough_for(round_trip) : initial_window, max_)} {}

// The gap is the job's speed when it is alone, so a wider window than this would not be used.
double CongestionWindow::enough_for(Duration round_trip) const {
  return min_gap_ > Duration{} ? spare_blocks + (1.125 * ratio(round_trip, min_gap_)) : max_;
}

// A round trip can include a wait for another worker's pacing. If that set our own pacing with no
// bound, the workers would slow each other down without end.
Duration CongestionWindow::pacing_gap(const RoundTrips& round_trips) const {
  if (is_in_slow_start_ || size_ >= max_ || !round_trips.is_measured()) return {};
  const Duration path =
      std::min(round_trips.base(), (4 * round_trips.guess()) + slow_link_allowance);
  return std::min(std::chrono::round<Duration>(path / size_), max_pacing_gap);
}

// As a share of the window. Small windows gain on large ones, which makes the jobs' shares fair.
double CongestionWindow::gentle_growth() const { return (std::sqrt(size_) + 1) / (8 * size_); }

// Solves gentle_growth() (1 - p) = p p / 2, which is a quadratic in the size's square root.
double CongestionWindow::steady_size(double marked_share) {
  if (marked_share <= 0) return std::numeric_limits<double>::infinity();
  if (marked_share >= 1) return min_window;
  const double cut = marked_share * marked_share / (2 * (1 - marked_share));
  const double root = (1 + std::sqrt(1 + (32 * cut))) / (16 * cut);
  return std::max(root * root, min_window);
}

double CongestionWindow::growth_in_a_round(const RoundTrips& round_trips) const {
  if (is_in_slow_start_ && size_ < enough_for(round_trips.base())) return 1;
  const double gentle = gentle_growth();
  if (quiet_rounds_ <= patient_rounds) return gentle;
  const double eager = gentle * std::exp2((quiet_rounds_ - patient_rounds) / 2);
  return std::max(gentle, std::min(eager, fastest_growth));
}

// A result counts for its share of a round. One that is repeated has only old news.
void CongestionWindow::on_result(const Message& result, std::size_t in_flight,
                                 const RoundTrips& round_trips) {
  if (result.resent) return;
  if (--left_in_round_ <= 0) left_in_round_ = round_size_ = std::max(size_, 1.0);
  const double share = 1 / std::max({round_size_, size_, static_cast<double>(in_flight)});
  count_for_loss_rate(false);
  average_in(marked_share_, result.congested, marked_share_gain * share);
  if (result.congested) {
    on_mark(share, round_trips);
    return;
  }
  quiet_rounds_ += share;
  rounds_since_mark_ += share;
  if (size_ >= max_) return;
  if (result.aged) {
    // A straggler costs a time-out for each window, so while blocks age a wide one is best.
    size_ = is_in_slow_start_ ? max_ : std::min(size_ * (1 + share), max_);
  } else if (size_ < 2 * enough_for(round_trips.recent())) {
    // A window far beyond its use would all go into the queue of a link that slows down.
    size_ = std::min(size_ * (1 + (growth_in_a_round(round_trips) * share)), max_);
  }
}

void CongestionWindow::on_mark(double share, const RoundTrips& round_trips) {
  rounds_since_mark_ = 0;
  // After fast growth, the marks of earlier rounds say nothing of how far that went.
  if (quiet_rounds_ > 2 * patient_rounds) marked_share_ = std::max(marked_share_, 0.5);
  // On a long path, marks go on for a round trip after a queue of a few blocks has gone. So a round
  // cuts at most what empties the queue, and a little more.
  const double max_cut = 1 - ratio(round_trips.base(), round_trips.recent()) +
                         (4 * gentle_growth()) + std::max(marked_share_ - severe_marked_share, 0.0);
  shrink(1 - (std::min(marked_share_ / 2, max_cut / marked_share_) * share), min_window,
         round_trips);
}

void CongestionWindow::on_loss(Time sent, RoundTrips& round_trips, Time now) {
  count_for_loss_rate(true);
  if (sent < last_cut_for_loss_) return;
  const double delivered = std::max(1 - loss_rate_, 0.5);
  const double queueing = ratio(round_trips.recent(), round_trips.base());
  if (queueing >= queueing_ratio && rounds_since_mark_ > rounds_to_forget_marks) {
    // No deeper than what empties the queue, so that a random loss cannot leave the link idle.
    shrink(std::min(std::max(1 / queueing, deepest_cut_for_delay), delivered), min_window,
           round_trips);
    round_trips.doubt_base();
  } else if (loss_rate_ >= heavy_loss) {
    shrink(delivered, min_window_for_heavy_loss, round_trips);
  } else {
    return;
  }
  last_cut_for_loss_ = now;
}

// The jobs that were in the way may have gone meanwhile.
void CongestionWindow::on_idle(Duration idle, const RoundTrips& round_trips) {
  quiet_rounds_ += ratio(idle, round_trips.recent());
}

void CongestionWindow::shrink(double factor, double floor, const RoundTrips& round_trips) {
  if (round_trips.is_measured() && size_ > enough_for(round_trips.recent()))
    size_ = left_in_round_ = round_size_ = enough_for(round_trips.recent());
  size_ = std::max(size_ * factor, std::min(floor, size_));
  is_in_slow_start_ = false;
  quiet_rounds_ = 0;
}

void CongestionWindow::count_for_loss_rate(bool is_lost) {
  average_in(loss_rate_, is_lost,
             1 / std::clamp(size_, min_packets_in_loss_rate, 4 * min_packets_in_loss_rate));
}

}  // namespace triode

#include "triode/experiments/scenario/traffic_source.hpp"

namespace triode {

TrafficSource::TrafficSource(Clock& clock, const Scenario& scenario, std::size_t flow,
                             std::function<void(std::size_t)> send)
    : clock_{clock},
      traffic_{scenario.traffic.at(flow)},
      send_{std::move(send)},
      rng_{scenario.seed, port_of(flow)},
      origin_{clock.now()},
      next_{traffic_.start} {
  if (traffic_.rate != BitRate{}) alarm_.set(origin_ + traffic_.start);
}

void TrafficSource::send_due() {
  // A live sender that cannot keep up must still let its loop stop.
  constexpr std::size_t max_burst = 1024;
  const std::size_t bits = 8 * size_on_the_wire(EthernetView::untagged_size + traffic_.packet);
  const std::chrono::duration<double> mean_gap{static_cast<double>(bits) /
                                               static_cast<double>(traffic_.rate.bits_per_second)};
  const Duration elapsed = clock_.now() - origin_;
  for (std::size_t burst = 0; burst < max_burst && next_ <= elapsed; ++burst) {
    if (traffic_.stop && next_ >= *traffic_.stop) return;
    send_(traffic_.packet - Ipv4View::min_size - UdpView::size);
    ++sent_;
    next_ += mean_gap * (traffic_.is_poisson ? -std::log1p(-rng_.share()) : 1);
  }
  alarm_.set(std::max(clock_.now(), origin_ + std::chrono::ceil<Duration>(next_)));
}

}  // namespace triode

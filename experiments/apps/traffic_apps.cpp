#include "triode/experiments/apps/traffic_apps.hpp"

namespace triode {
namespace {

constexpr std::uint16_t port_of_traffic(std::size_t flow) {
  return static_cast<std::uint16_t>(20'000 + flow);
}

}  // namespace

TrafficSender::TrafficSender(const Scenario& scenario, std::size_t flow)
    : traffic_{scenario.traffic.at(flow)},
      datagram_{.to = {scenario.topology().address(traffic_.to).ip, port_of_traffic(flow)},
                .body_size = traffic_.packet - Ipv4View::min_size - UdpView::size,
                .is_length_only = true},
      rng_{scenario.seed, port_of_traffic(flow)},
      mean_gap_{
          8.0 *
          static_cast<double>(size_on_the_wire(EthernetView::untagged_size + traffic_.packet)) /
          static_cast<double>(std::max<std::uint64_t>(traffic_.rate.bits_per_second, 1))},
      next_{traffic_.start} {}

void TrafficSender::on_start(Host& host) {
  origin_ = host.now();
  if (traffic_.rate != BitRate{}) host.set_timer({}, origin_ + traffic_.start);
}

void TrafficSender::on_timer(Host& host, TimerId timer) {
  // A live sender that cannot keep up must still let its loop stop.
  constexpr std::size_t max_burst = 1024;
  const Duration elapsed = host.now() - origin_;
  for (std::size_t burst = 0; burst < max_burst && next_ <= elapsed; ++burst) {
    if (traffic_.stop && next_ >= *traffic_.stop) return;
    host.send(datagram_);
    ++sent_;
    next_ += mean_gap_ * (traffic_.is_poisson ? -std::log1p(-rng_.share()) : 1);
  }
  host.set_timer(timer, origin_ + std::chrono::ceil<Duration>(next_));
}

TrafficReceiver::TrafficReceiver(Host& host, std::size_t flow) {
  host.listen(port_of_traffic(flow));
}

}  // namespace triode

// Says when each packet of a scenario's background traffic is due, on either clock.
#pragma once

#include "triode/experiments/scenario/scenario.hpp"

namespace triode {

class TrafficSource : Pinned {
 public:
  // Each flow has a UDP port of its own, at both ends.
  static constexpr std::uint16_t port_of(std::size_t flow) {
    return static_cast<std::uint16_t>(20'000 + flow);
  }

  // Its times count from now.
  TrafficSource(Clock& clock, const Scenario& scenario, std::size_t flow,
                std::function<void(std::size_t udp_payload)> send);

  [[nodiscard]] std::uint64_t sent() const { return sent_; }

 private:
  using ExactTime = std::chrono::duration<double, std::nano>;

  void send_due();

  Clock& clock_;
  const Traffic& traffic_;
  std::function<void(std::size_t)> send_;
  KeyedRng rng_;
  Time origin_;
  ExactTime next_;
  std::uint64_t sent_ = 0;
  Alarm alarm_{clock_, [this] { send_due(); }};
};

}  // namespace triode

// The two ends of a scenario's background traffic. Each counts its `packets`.
#pragma once

#include "triode/experiments/scenario/scenario.hpp"

namespace triode {

inline constexpr std::string_view packets_measure = "packets";

class TrafficSender final : public App {
 public:
  TrafficSender(const Scenario& scenario, std::size_t flow);

  void on_start(Host& host) override;
  void on_timer(Host& host, TimerId timer) override;
  void on_stop(Host& host) override { host.measures().count(packets_measure, sent_); }

 private:
  using ExactTime = std::chrono::duration<double, std::nano>;

  const Traffic& traffic_;
  OutgoingDatagram datagram_;
  KeyedRng rng_;
  Time origin_;
  std::chrono::duration<double> mean_gap_;
  ExactTime next_;
  std::uint64_t sent_ = 0;
};

class TrafficReceiver final : public App {
 public:
  TrafficReceiver(Host& host, std::size_t flow);

  void on_datagram(Host& /*host*/, const ReceivedDatagram& /*datagram*/) override { ++received_; }
  void on_stop(Host& host) override { host.measures().count(packets_measure, received_); }

 private:
  std::uint64_t received_ = 0;
};

}  // namespace triode

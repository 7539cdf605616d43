// Sends one flow's inference requests, and times their results. A lost request is not sent again.
#pragma once

#include "triode/experiments/apps/request_contents.hpp"
#include "triode/experiments/scenario/outcome.hpp"

namespace triode {

// Where the results go to another host, the app runs on both. The times of the requests follow from
// the seed, so the receiver knows them without sending any.
class RequestApp final : public App {
 public:
  RequestApp(Host& host, const Scenario& scenario, std::size_t flow, NodeId node,
             RequestOutcome& outcome);

  void on_start(Host& host) override { host.set_timer({}, flow_.start); }
  void on_timer(Host& host, TimerId timer) override;
  void on_datagram(Host& host, const ReceivedDatagram& datagram) override;
  [[nodiscard]] std::optional<double> progress() const override {
    return static_cast<double>(outcome_.sent) / static_cast<double>(flow_.count);
  }

 private:
  const RequestFlow& flow_;
  KeyedRng gaps_;
  std::unique_ptr<RequestContents> contents_;
  bool sends_;
  bool receives_;
  UdpAddress to_;
  std::vector<Time> sent_at_;
  RequestOutcome& outcome_;
};

}  // namespace triode

#include "triode/experiments/apps/request_app.hpp"

namespace triode {
namespace {

// So that these draws have nothing in common with any others.
constexpr std::uint64_t key_of_gaps = 0x6761'7073;

constexpr std::uint16_t port_of_results(std::size_t flow) {
  return static_cast<std::uint16_t>(18'000 + flow);
}

}  // namespace

RequestApp::RequestApp(Host& host, const Scenario& scenario, std::size_t flow, NodeId node,
                       RequestOutcome& outcome)
    : flow_{scenario.computing.flows[flow]},
      gaps_{scenario.seed, key_of_gaps, flow},
      contents_{RequestContents::of(scenario, flow)},
      sends_{node == flow_.from},
      receives_{node == flow_.receiver()},
      to_{scenario.topology().address(flow_.to).ip,
          contents_->udp_port.value_or(port_of_results(flow))},
      outcome_{outcome} {
  host.listen(port_of_results(flow));
}

void RequestApp::on_timer(Host& host, TimerId timer) {
  if (outcome_.sent == flow_.count) {  // the deadline has passed
    host.finish();
    return;
  }
  sent_at_.push_back(host.now());
  const double gaps = flow_.is_poisson ? -std::log1p(-gaps_.share()) : 1;
  const bool is_last = ++outcome_.sent == flow_.count;
  host.set_timer(timer,
                 is_last ? flow_.deadline : std::chrono::round<Duration>(gaps * flow_.interval));
  if (!sends_) return;
  const auto request = contents_->request(static_cast<std::uint32_t>(outcome_.sent - 1));
  std::ranges::copy(
      request,
      host.send({.to = to_, .body_size = request.size(), .label = contents_->label}).begin());
  if (is_last && !receives_) host.finish();
}

void RequestApp::on_datagram(Host& host, const ReceivedDatagram& datagram) {
  using enum RequestContents::Grade;
  const auto result = contents_->check(datagram.bytes());
  if (!result) return;
  if (result->grade == rejected) {
    ++outcome_.rejected;
  } else {
    outcome_.latencies.push_back(host.now() - sent_at_.at(result->number));
  }
  if (result->grade == wrong) ++outcome_.wrong;
  if (outcome_.latencies.size() + outcome_.rejected == flow_.count) {
    host.finish();
  } else if (outcome_.sent == flow_.count) {
    host.set_timer({}, flow_.deadline);
  }
}

}  // namespace triode

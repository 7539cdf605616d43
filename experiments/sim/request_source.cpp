#include "triode/experiments/sim/request_source.hpp"

namespace triode {
namespace {

// So that these draws have nothing in common with any others.
constexpr std::uint64_t key_of_gaps = 0x6761'7073;

}  // namespace

RequestSource::RequestSource(Clock& clock, VirtualFabric& fabric, const Scenario& scenario,
                             std::size_t flow)
    : clock_{clock},
      flow_{scenario.computing.flows[flow]},
      gaps_{scenario.seed, key_of_gaps, flow},
      contents_{RequestContents::of(scenario, flow)},
      host_{fabric.host(flow_.from)} {
  const std::uint16_t port =
      fabric.host(contents_->receiver).listen(std::bind_front(&RequestSource::receive, this));
  ends_ = {.own_port = port,
           .to = scenario.topology().address(flow_.to).ip,
           .their_port = contents_->udp_port.value_or(port),
           .label = contents_->label};
  alarm_.set_after(flow_.start);
}

void RequestSource::send_next() {
  if (outcome_.sent == flow_.count) return;  // the deadline has passed
  sent_at_.push_back(clock_.now());
  const double gaps = flow_.is_poisson ? -std::log1p(-gaps_.share()) : 1;
  alarm_.set_after(++outcome_.sent == flow_.count
                       ? flow_.deadline
                       : std::chrono::round<Duration>(gaps * flow_.interval));
  const auto request = contents_->request(static_cast<std::uint32_t>(outcome_.sent - 1));
  host_.transmit(ends_, {}, host_.frames().payload(request), {});
}

void RequestSource::receive(const Frame& frame, const DatagramView& view) {
  using enum RequestContents::Grade;
  const auto result =
      contents_->check(frame.slice(view.payload_offset(), view.payload_size()).bytes());
  if (!result || has_ended()) return;
  if (result->grade == rejected) {
    ++outcome_.rejected;
  } else {
    outcome_.latencies.push_back(clock_.now() - sent_at_.at(result->number));
  }
  if (result->grade == wrong) ++outcome_.wrong;
  if (outcome_.latencies.size() + outcome_.rejected == flow_.count) {
    alarm_.cancel();
  } else if (outcome_.sent == flow_.count) {
    alarm_.set_after(flow_.deadline);
  }
}

}  // namespace triode

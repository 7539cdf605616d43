#include "triode/node/switch/aggregation_queue.hpp"

#include "triode/aggregation/wire/codec.hpp"

namespace triode {

AggregationQueue::AggregationQueue(Clock& clock, Switch& core, const AggregationSpeed& settings,
                                   bool marks_ecn)
    : core_{core},
      queue_{clock,
             {.rate = settings.rate,
              .queue = Link::max_held,
              .delay = settings.latency,
              .ecn_threshold = marks_ecn ? std::nullopt : std::optional{EcnMarker::never}},
             no_seed_,
             {.receive =
                  [this](Frame frame) {
                    const Port port = ports_.front();
                    ports_.pop_front();
                    core_.ingress().receive(port, std::move(frame));
                  },
              .end_batch = [this] { core_.ingress().end_batch(); }}} {}

// A request that overtook its own contribution would be told that this was lost.
bool AggregationQueue::accepts(const Frame& frame) const {
  const auto framed = FramedMessage::in(frame);
  const auto& address = core_.settings().address;
  return framed && address && framed->destination == address->ip && !framed->message.is_from_root();
}

void AggregationQueue::receive(Port port, Frame frame) {
  if (const auto refusal = queue_.send(std::move(frame))) {
    core_.ingress().refuse(port, *refusal);
  } else {
    ports_.push_back(port);
  }
}

void AggregationQueue::stop() {
  queue_.cut();
  for (const Port port : std::exchange(ports_, {})) core_.ingress().refuse(port, "switch_stopped");
}

}  // namespace triode

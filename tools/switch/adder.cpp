#include "triode/tools/switch/adder.hpp"

#include <utility>

#include "triode/aggregation/wire/message.hpp"

namespace triode {

Adder::Adder(Clock& clock, Switch& core, const AdderSettings& settings)
    : core_{core},
      queue_{clock,
             {.rate = settings.rate, .queue = Link::most_held, .delay = settings.latency},
             no_seed_,
             {.receive =
                  [this](Frame frame) {
                    const Port port = ports_.front();
                    ports_.pop_front();
                    core_.ingress().receive(port, std::move(frame));
                  },
              .end_batch = [this] { core_.ingress().end_batch(); }}} {}

bool Adder::is_for_it(const Frame& frame) const {
  const auto framed = FramedMessage::in(frame);
  const auto& address = core_.settings().address;
  return framed && address && framed->destination == address->ip &&
         framed->message.kind == MessageKind::contribution;
}

void Adder::receive(Port port, Frame frame) {
  if (const auto refusal = queue_.send(std::move(frame))) {
    core_.ingress().refuse(port, *refusal);
  } else {
    ports_.push_back(port);
  }
}

void Adder::stop() {
  queue_.cut();
  for (const Port port : std::exchange(ports_, {})) core_.ingress().refuse(port, "switch_stopped");
}

}  // namespace triode

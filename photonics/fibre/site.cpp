#include "triode/photonics/fibre/site.hpp"

#include <stdexcept>
#include <utility>

#include "triode/emu_core/net/datagram.hpp"

namespace triode::photonics {

WorkingSite::WorkingSite(Clock& clock, FramePool& frames, const Site& site)
    : frames_{frames},
      queue_{clock,
             {.rate = site.rate, .delay = site.latency},
             no_seed_,
             {.receive = [this](const Frame& frame) { compute(frame); },
              .end_batch =
                  [this] {
                    for (const Entrance& entrance : entrances_) entrance.computed_.flush();
                  }}} {}

void WorkingSite::Entrance::assign(MacAddress label, const Operation& operation,
                                   MacAddress next_label) {
  duties_[label.octets] = {.operation = &operation, .next_label = next_label};
}

Refused WorkingSite::Entrance::send(Frame frame) {
  ++tally().frames_out;
  return take(std::move(frame), passed_);
}

Refused WorkingSite::Entrance::take(Frame frame, PortDevice& otherwise) {
  MacAddress label;
  frame.read(0, label.octets);
  const auto duty = duties_.find(label.octets);
  if (duty == duties_.end()) return otherwise.send(std::move(frame));
  const Refused refusal = site_.queue_.send(std::move(frame));
  if (!refusal) site_.errands_.push_back({.entrance = this, .duty = duty->second});
  return refusal;
}

void WorkingSite::compute(const Frame& frame) {
  const auto [entrance, duty] = errands_.front();
  errands_.pop_front();
  const std::vector<std::uint8_t> bytes = frame.to_vector();
  const auto view = DatagramView::parse(bytes);
  if (!view) throw std::logic_error{"a frame with a stream's label is not UDP"};

  Parcel parcel = Parcel::decode(view->udp.payload());
  parcel.values = duty.operation->apply(parcel.values);
  ++operations_done_;
  const Route onward{.from = view->sender(),
                     .to = {duty.next_label, view->ip.destination(), view->udp.destination_port()}};
  entrance->take(make_datagram(frames_, onward, {}, frames_.payload(parcel.encode())),
                 entrance->computed_);
}

}  // namespace triode::photonics

#include "triode/photonics/fibre/site.hpp"

#include <stdexcept>
#include <utility>

#include "triode/emu_core/net/datagram.hpp"

namespace triode::photonics {

EmulatedSite::EmulatedSite(Clock& clock, FramePool& frames, const ComputeSite& site)
    : frames_{frames},
      queue_{clock,
             {.rate = site.rate, .delay = site.latency},
             no_seed_,
             {.receive = [this](const Frame& frame) { compute(frame); },
              .end_batch =
                  [this] {
                    for (const InputPort& input_port : input_ports_) input_port.computed_.flush();
                  }}} {}

void EmulatedSite::InputPort::assign(MacAddress label, const Operation& operation,
                                     MacAddress next_label) {
  assignments_[label.octets] = {.operation = &operation, .next_label = next_label};
}

Refused EmulatedSite::InputPort::send(Frame frame) {
  ++tally().frames_out;
  return take(std::move(frame), passed_);
}

Refused EmulatedSite::InputPort::take(Frame frame, PortDevice& otherwise) {
  MacAddress label;
  frame.read(0, label.octets);
  const auto assignment = assignments_.find(label.octets);
  if (assignment == assignments_.end()) return otherwise.send(std::move(frame));
  const Refused refusal = site_.queue_.send(std::move(frame));
  if (!refusal) site_.queued_.push_back({.input_port = this, .assignment = assignment->second});
  return refusal;
}

void EmulatedSite::compute(const Frame& frame) {
  const auto [input_port, assignment] = queued_.front();
  queued_.pop_front();
  const std::vector<std::uint8_t> bytes = frame.to_vector();
  const auto view = DatagramView::parse(bytes);
  if (!view) throw std::logic_error{"a frame with a stream's label is not UDP"};

  ComputeRequest request = ComputeRequest::decode(view->udp.payload());
  request.values = assignment.operation->apply(request.values);
  ++operations_done_;
  const Route onward{
      .from = view->sender(),
      .to = {assignment.next_label, view->ip.destination(), view->udp.destination_port()}};
  input_port->take(make_datagram(frames_, onward, {}, frames_.payload(request.encode())),
                   input_port->computed_);
}

}  // namespace triode::photonics

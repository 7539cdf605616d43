#include "triode/photonics/lightning/program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "triode/emu_core/diagnostics.hpp"

namespace triode::photonics {
namespace {

// With its headers, a rejection fits the smallest MTU.
constexpr std::size_t max_rejection = 512;

SwitchAddress required_address(const Chip& chip) {
  const auto address = chip.address();
  if (!address) throw InputError{"a switch that answers inference requests needs an address"};
  return *address;
}

Frame frame_of(Thread& thread, const Route& route, const Reply& reply) {
  return make_datagram(thread.frames(), route, {}, thread.frames().payload(reply.encode()));
}

}  // namespace

Lightning::Lightning(Chip& chip, const BridgeSettings& bridge, const LightningSettings& settings)
    : chip_{chip},
      settings_{settings},
      address_{required_address(chip)},
      bridge_{chip, bridge},
      datapath_{settings.datapath},
      free_at_{chip.array<Duration::rep>("lightning.free_at", 1)},
      answers_{chip.counter("lightning.answers")},
      cycles_{chip.counter("lightning.cycles")} {}

Verdict Lightning::on_packet(PacketThread& thread) {
  const auto view = DatagramView::parse(thread.head());
  if (!view || view->ip.destination() != address_.ip ||
      view->udp.destination_port() != settings_.udp_port) {
    return bridge_.on_packet(thread);
  }
  if (const auto refusal = bridge_.refusal_of(thread, view->ethernet)) return drop(*refusal);
  if (const auto fault = fault_in(thread, *view)) return drop(*fault);

  // A reply is never answered, so two switches cannot answer each other for ever.
  const Payload payload = thread.part(view->payload_offset(), view->payload_size());
  auto request = Request::parse(payload.bytes());
  if (!request) return drop("malformed");
  return serve({.thread = thread,
                .back = {.from = {address_.mac, address_.ip, settings_.udp_port},
                         .to = view->sender(),
                         .tags = view->ethernet.tags()},
                .request = std::move(*request)});
}

Verdict Lightning::serve(const Call& call) {
  using enum Rejection::Cause;
  const std::string& name = call.request.model;
  const auto found = settings_.models.find(name);
  if (found == settings_.models.end()) {
    return reject(call,
                  {unknown_model, fmt::format("the switch has no model '{}'; it has {}",
                                              printable(name), model_names())},
                  "unknown_model");
  }
  const DenseModel& model = *found->second;
  if (call.request.input.size() != model.inputs()) {
    return reject(call,
                  {wrong_size, fmt::format("the model '{}' takes {} values, and the request has {}",
                                           name, model.inputs(), call.request.input.size())},
                  "wrong_size");
  }
  const std::size_t packet = Ipv4View::min_size + UdpView::size + Answer::size_for(model.outputs());
  if (const std::size_t mtu = chip_.mtu(call.thread.port()).value_or(packet); packet > mtu) {
    return reject(call,
                  {answer_too_big, fmt::format("an answer of '{}' needs an MTU of {}, and the "
                                               "switch's port has {}",
                                               name, packet, mtu)},
                  "answer_too_big");
  }
  return answer(call, model);
}

Verdict Lightning::answer(const Call& call, const DenseModel& model) {
  PacketThread& thread = call.thread;
  const auto busy = [&] {
    return reject(call, {Rejection::Cause::busy, "too many requests wait for the datapath"},
                  "busy");
  };
  const Time free_at{Duration{thread.read(free_at_, 0)}};
  if (free_at > thread.now() + settings_.longest_wait) return busy();

  Inference inference =
      datapath_.infer(model, call.request.input, settings_.noise_for(call.request.id));
  const Cycles cycles = inference.cycles;
  const Duration computing = settings_.datapath.time_of(cycles);
  const Duration::rep now = thread.now().time_since_epoch().count();
  const Time done{Duration{thread.update(free_at_, 0, [&](Duration::rep& free) {
    return free = std::max(free, now) + computing.count();
  })}};

  const Reply reply{call.request.id, Answer{std::move(inference), computing}};
  if (!thread.emit_at(done, thread.port(), frame_of(thread, call.back, reply))) return busy();
  thread.count(answers_);
  thread.count(cycles_, cycles.count);
  return consume();
}

Verdict Lightning::reject(const Call& call, Rejection rejection, DropReason reason) {
  rejection.text.resize(std::min(rejection.text.size(), max_rejection));
  call.thread.emit(call.thread.port(),
                   frame_of(call.thread, call.back, {call.request.id, std::move(rejection)}));
  return drop(reason);
}

std::string Lightning::model_names() const {
  std::string names;
  for (const auto& [name, model] : settings_.models) {
    names += fmt::format("{}'{}'", names.empty() ? "" : ", ", name);
  }
  return names;
}

}  // namespace triode::photonics

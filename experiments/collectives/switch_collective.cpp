#include "triode/experiments/collectives/switch_collective.hpp"

namespace triode {
namespace {

WorkerSetup on_host(WorkerSetup setup, Host& host) {
  setup.mtu = host.info().mtu;
  setup.receive_buffer = host.receive_buffer();
  return setup;
}

Tensor tensor_of(const TrainingLoop::Values& values, std::size_t length) {
  const auto as_tensor = [&]<class Values>(Values span) {
    if constexpr (std::same_as<Values, std::monostate>) {
      return Tensor::length_only(length);
    } else {
      return Tensor{span};
    }
  };
  return std::visit(as_tensor, values);
}

}  // namespace

SwitchCollective::SwitchCollective(Host& host, Setup setup)
    : host_{host}, setup_{std::move(setup)}, core_{on_host(setup_.worker, host), host.now()} {}

MutableBytes SwitchCollective::add(Ipv4Address to, const Message& message) {
  const bool is_contribution = message.kind == MessageKind::contribution;
  const bool has_gradients = is_contribution && !core_.is_transferring_state();
  if (has_gradients && setup_.on_sent) setup_.on_sent(message);
  if (is_contribution && message.resent) ++resends_;
  return host_.send({.to = {to, setup_.worker.udp_port},
                     .header = encode_header(message),
                     .body_size = message.values_size(),
                     .trailer = encode_trailer(message),
                     .is_length_only = has_gradients && !setup_.has_values,
                     .ecn = message.ecn()});
}

void SwitchCollective::receive(const ReceivedDatagram& datagram, Time now) {
  const std::size_t size = datagram.size();
  if (size < header_size + trailer_size) return;
  const Bytes header = datagram.part(0, header_size);
  const Bytes trailer = datagram.part(size - trailer_size, trailer_size);
  if (!is_full_message(header, trailer)) return;
  Datagram parsed{.message = decode_full(header, trailer), .ecn = datagram.ecn()};
  if (size != datagram_size(Format::full, parsed.message.value_count)) return;
  const bool is_result = parsed.message.kind == MessageKind::result;
  if (is_result && setup_.on_result) setup_.on_result(parsed.message);
  // Under `share`, an early result may be part of a state transfer, which always has values.
  if (setup_.has_values || !is_result || parsed.message.block.attempt != 0)
    parsed.values = datagram.part(header_size, parsed.message.values_size());
  const std::uint64_t results_before = core_.results_taken();
  core_.receive(parsed, now);
  if (setup_.worker.rank != Rank{0} || core_.results_taken() == results_before) return;
  result_bytes_.add(now, parsed.message.values_size());
  const auto block = static_cast<double>(core_.terms()->block * bytes_per_value);
  congestion_window_.add(now, static_cast<std::uint64_t>(core_.congestion_window() * block));
}

void SwitchCollective::start(const TrainingLoop::StartAllReduce& call, Time now) {
  core_.submit(tensor_of(call.values, call.length),
               call.contributes ? CallMode::contribute : CallMode::listen, now);
}

void SwitchCollective::draw(const TrainingLoop::DrawTicket& draw, Time now) {
  core_.draw(tensor_of(draw.gradient, draw.length), false, now);
}

// The worker's own advice is for a real network.
std::string SwitchCollective::failure() const {
  const auto& error = core_.failure();
  if (error && error->cause() != WorkerError::Cause::no_switch) return error->what();
  return "nothing came from the root by the `deadline`; lower the links' `loss`";
}

}  // namespace triode

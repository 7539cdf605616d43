#include "triode/packet_threads/engine/dispatch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/net/segments.hpp"

namespace triode {
namespace {

std::string_view fate_of(const Verdict& verdict) {
  if (const auto reason = verdict.drop_reason()) return reason->name();
  return verdict.destination() ? "forwarded" : "consumed";
}

}  // namespace

Dispatch::Dispatch(PpeThreads& pool, DispatchLimits limits)
    : pool_{pool},
      limits_{limits},
      waiting_{limits.waiting_packets},
      reorder_{pool.environment(), ledger_} {
  pool.serve_packets(*this);
}

void Dispatch::receive(Port port, Frame frame) {
  if (program_ == nullptr) {
    refuse(port, "no_program");
    return;
  }
  std::vector<Frame> datagrams;
  try {
    const auto current = current_port_.hold(port);
    datagrams = datagrams_in(frame);
  } catch (...) {
    refuse(port, warn_of(ThreadFault::of_current_exception()));
    return;
  }
  if (datagrams.empty()) enqueue(port, std::move(frame));
  for (Frame& datagram : datagrams) enqueue(port, std::move(datagram));
  pool_.run();
  if (ChipTiming* timing = pool_.environment().timing) {
    timing->note_waiting_packets(waiting_.size());
  }
}

void Dispatch::refuse(Port port, DropReason reason) {
  count_in(port);
  ledger_.dropped.add(reason);
}

void Dispatch::end_batch() {
  batch_began_.reset();
  pool_.run_and_flush();
}

void Dispatch::count_in(Port port) {
  if (port.value() >= frames_in_.size()) frames_in_.resize(port.value() + 1);
  ++frames_in_[port.value()];
  ++ledger_.frames_in;
}

// Offload merges only datagrams whose checksums are unfinished. A frame that is marked
// `checksum_unfinished` was made in this process, so no offload can have merged it.
std::size_t Dispatch::datagram_size_in(const Frame& frame) const {
  if (frame.marks().checksum_unfinished) return 0;
  std::array<std::uint8_t, DatagramView::max_size> storage;
  const auto view = DatagramView::parse(frame.view_start(storage));
  if (!view || !view->checksum_is_unfinished() || frame.marks().bytes_cut > 0 ||
      program_ == nullptr || !view->ip.header_is_intact() ||
      view->payload_offset() + view->payload_size() > frame.size()) {
    return 0;
  }
  return std::min(program_->segment_size(frame, *view).value_or(0), view->payload_size());
}

std::vector<Frame> Dispatch::datagrams_in(const Frame& frame) const {
  const std::size_t size = datagram_size_in(frame);
  const auto transport = size != 0 ? TransportHeader::find(frame) : std::nullopt;
  if (!transport || size == transport->payload_size()) return {};
  return cut_segments(pool_.environment().frames, frame, *transport, size);
}

void Dispatch::enqueue(Port port, Frame frame) {
  Arrival arrival{.port = port, .frame = std::move(frame)};
  try {
    const auto current = current_port_.hold(port);
    arrival.flow = program_->flow_of(port, arrival.frame);
  } catch (...) {
    refuse(port, warn_of(ThreadFault::of_current_exception()));
    return;
  }
  if (!batch_began_) batch_began_ = pool_.environment().clock.now();
  arrival.time = *batch_began_;
  if (waiting_.full()) pool_.run();
  count_in(port);
  if (!waiting_.push(std::move(arrival))) ledger_.dropped.add("no_thread");
}

void Dispatch::run_next(ThreadContext& context) {
  Arrival packet = waiting_.pop();
  const auto ticket = reorder_.admit(packet.flow);
  context.begin_work("packet", "packet",
                     {{"port", packet.port.value()}, {"bytes", packet.frame.size()}});
  PacketOutcome outcome{.packet = std::move(packet.frame),
                        .emitted = std::move(spare_emitted_),
                        .arrival = packet.time};

  PacketThread thread{context, outcome.emitted, packet.port, outcome.packet, packet.time};
  const auto run_program = [&] {
    const auto current = current_port_.hold(packet.port);
    outcome.verdict = program_->on_packet(thread);
  };
  if (const auto fault = context.attempt(run_program)) {
    outcome.verdict = drop(warn_of(*fault));
    outcome.emitted.clear();
  }
  thread.packet();

  context.end_work(context.is_instrumented() ? fate_of(outcome.verdict) : std::string_view{});
  reorder_.finish(ticket, outcome);
  spare_emitted_ = std::move(outcome.emitted);
}

DropReason Dispatch::warn_of(const ThreadFault& fault) {
  pool_.report_fault(fault.cause);
  if (warned_of_.insert(fault.reason.name()).second && !pool_.environment().is_quiet) {
    log_warning(
        fmt::format("{}; such packets are dropped as {}", fault.cause, fault.reason.name()));
  }
  return fault.reason;
}

}  // namespace triode

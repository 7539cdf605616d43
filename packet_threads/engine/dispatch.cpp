#include "triode/packet_threads/engine/dispatch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {
namespace {

// Enough to share a burst's costs, and few enough that the packets stay in the processor's cache.
constexpr std::size_t max_burst = 64;

std::string_view fate_of(const Verdict& verdict) {
  if (const auto reason = verdict.drop_reason()) return reason->name();
  return verdict.destination() ? "forwarded" : "consumed";
}

}  // namespace

Dispatch::Dispatch(PpeThreads& pool, DispatchLimits limits)
    : pool_{pool},
      limits_{limits},
      takes_bursts_{pool.environment().takes_bursts},
      waiting_{limits.waiting_packets},
      reorder_{pool.environment(), ledger_} {
  pool.serve_packets(*this);
}

void Dispatch::receive(Port port, Frame frame) {
  if (may_be_merged(frame) && receive_if_merged(port, frame)) return;
  const auto run_at_once = [&](ThreadContext& context) {
    count_in(port);
    run(context, port, std::move(frame), batch_time());
  };
  if (!program_wants_bursts_ && can_start_at_once() && pool_.lend(run_at_once)) return;
  enqueue(port, std::move(frame));
  if (!program_wants_bursts_ || waiting_.size() >= max_burst) start_threads();
}

bool Dispatch::receive_if_merged(Port port, const Frame& frame) {
  std::size_t datagram_size = 0;
  try {
    const auto current = current_port_.hold(port);
    datagram_size = datagram_size_in(frame);
  } catch (...) {
    refuse(port, warn_of(ThreadFault::of_current_exception()));
    return true;
  }
  auto datagrams = cut(frame, datagram_size);
  if (datagrams) receive_merged(port, std::move(*datagrams));
  return datagrams.has_value();
}

void Dispatch::receive_merged(Port port, Segments datagrams) {
  if (takes_bursts_) pool_.run();
  if (can_start_at_once()) {
    count_in(port, datagrams.count());
    merged_ = {.port = port, .datagrams = std::move(datagrams), .time = batch_time()};
  } else {
    while (!datagrams.empty()) enqueue(port, datagrams.take());
  }
  start_threads();
}

void Dispatch::start_threads() {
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
  if (has_work()) pool_.run();
  pool_.environment().egress.flush();
}

void Dispatch::count_in(Port port, std::size_t frames) {
  if (port.value() >= frames_in_.size()) frames_in_.resize(port.value() + 1);
  frames_in_[port.value()] += frames;
  ledger_.frames_in += frames;
}

Time Dispatch::batch_time() {
  if (!batch_began_) batch_began_ = pool_.environment().clock.now();
  return *batch_began_;
}

// A frame that is marked `checksum_unfinished` was made in this process, so no offload can have
// merged it.
bool Dispatch::may_be_merged(const Frame& frame) const {
  return asks_for_segment_size_ && !frame.marks().checksum_unfinished;
}

// Offload merges only datagrams whose checksums are unfinished.
std::size_t Dispatch::datagram_size_in(const Frame& frame) const {
  if (!may_be_merged(frame)) return 0;
  std::array<std::uint8_t, DatagramView::max_size> storage;
  const auto view = DatagramView::parse(frame.view_start(storage));
  if (!view || !view->checksum_is_unfinished() || frame.marks().bytes_cut > 0 ||
      !view->ip.header_is_intact() ||
      view->payload_offset() + view->payload_size() > frame.size()) {
    return 0;
  }
  return std::min(program_->segment_size(frame, *view).value_or(0), view->payload_size());
}

std::optional<Segments> Dispatch::datagrams_in(const Frame& frame) const {
  return cut(frame, datagram_size_in(frame));
}

std::optional<Segments> Dispatch::cut(const Frame& frame, std::size_t datagram_size) const {
  const auto transport = datagram_size != 0 ? TransportHeader::find(frame) : std::nullopt;
  if (!transport || datagram_size == transport->payload_size()) return std::nullopt;
  return Segments{pool_.environment().frames, frame.copy(), *transport, datagram_size};
}

void Dispatch::enqueue(Port port, Frame&& frame) {
  if (program_ == nullptr) {
    refuse(port, "no_program");
    return;
  }
  frame.prefetch();
  if (waiting_.full()) pool_.run();
  count_in(port);
  if (!waiting_.push({.port = port, .frame = std::move(frame), .time = batch_time()}))
    ledger_.dropped.add("no_thread");
}

Frame Dispatch::take_next() {
  if (!merged_) {
    Frame frame = std::move(waiting_.front().frame);
    waiting_.drop_front();
    return frame;
  }
  Frame datagram = merged_->datagrams.take();
  if (merged_->datagrams.empty()) merged_.reset();
  return datagram;
}

void Dispatch::run_next(ThreadContext& context) {
  const Port port = merged_ ? merged_->port : waiting_[0].port;
  const Time arrival = merged_ ? merged_->time : waiting_[0].time;
  run(context, port, take_next(), arrival);
}

void Dispatch::run(ThreadContext& context, Port port, Frame&& packet, Time arrival) {
  PacketOutcome outcome{
      .packet = std::move(packet), .emitted = std::move(spare_emitted_), .arrival = arrival};
  Flow flow;
  try {
    const auto current = current_port_.hold(port);
    flow = program_->flow_of(port, outcome.packet);
  } catch (...) {
    ledger_.dropped.add(warn_of(ThreadFault::of_current_exception()));
    return;
  }
  if (takes_bursts_) {
    const auto running = is_running_.hold(true);
    reorder_.release(run_program(context, port, outcome), outcome);
  } else {
    const auto ticket = reorder_.admit(flow);
    outcome.verdict = run_program(context, port, outcome);
    reorder_.finish(ticket, outcome);
  }
  spare_emitted_ = std::move(outcome.emitted);
}

Verdict Dispatch::run_program(ThreadContext& context, Port port, PacketOutcome& outcome) {
  context.begin_work("packet", "packet",
                     {{"port", port.value()}, {"bytes", outcome.packet.size()}});
  PacketThread thread{*this, context, port, outcome};
  Verdict verdict;
  const auto fault = context.attempt([&] {
    const auto current = current_port_.hold(port);
    verdict = program_->on_packet(thread);
  });
  if (fault) {
    verdict = drop(warn_of(*fault));
    outcome.emitted.clear();
  }
  thread.packet();
  context.end_work(context.is_instrumented() ? fate_of(verdict) : std::string_view{});
  return verdict;
}

void Dispatch::move_on(Verdict verdict, PacketOutcome& outcome, bool is_edited) {
  const bool keeps_frame = !verdict.destination();
  reorder_.release(verdict, outcome);
  if (merged_ && keeps_frame && !is_edited) {
    merged_->datagrams.advance(outcome.packet);
    if (merged_->datagrams.empty()) merged_.reset();
  } else {
    outcome.packet = take_next();
  }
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

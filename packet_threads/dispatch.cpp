#include "triode/packet_threads/dispatch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {
namespace {

constexpr DropReason program_exception{"program_exception"};

}  // namespace

Dispatch::Dispatch(ThreadPool& pool, DispatchLimits limits)
    : pool_{pool},
      limits_{limits},
      waiting_{limits.waiting_packets},
      reorder_{pool.surroundings().egress, ledger_} {
  pool.add_source(*this);
}

void Dispatch::receive(Port port, Frame frame) {
  if (program_ == nullptr) {
    refuse(port, "no_program");
    return;
  }
  if (!enqueue_segments(port, frame)) enqueue(port, std::move(frame));
  pool_.run();
}

void Dispatch::refuse(Port port, DropReason reason) {
  count_in(port);
  ledger_.dropped.add(reason);
}

void Dispatch::count_in(Port port) {
  if (port.value() >= frames_in_.size()) frames_in_.resize(port.value() + 1);
  ++frames_in_[port.value()];
  ++ledger_.frames_in;
}

// Offload merges only datagrams whose checksums it has yet to finish.
bool Dispatch::enqueue_segments(Port port, const Frame& frame) {
  std::array<std::uint8_t, DatagramView::max_size> start{};
  const auto view = DatagramView::parse(frame.read_start(start));
  if (!view || view->payload_offset() + view->payload_size() > frame.size() ||
      !view->checksum_is_unfinished() || !view->ip.header_is_intact()) {
    return false;
  }
  const std::size_t total = view->payload_size();
  const std::size_t size = program_->segment_size(frame, *view).value_or(total);
  if (size == 0 || size >= total) return false;

  FramePool& frames = pool_.surroundings().frames;
  for (std::size_t offset = 0; offset < total; offset += size) {
    enqueue(port, cut_segment(frames, frame, *view, offset, std::min(size, total - offset)));
  }
  return true;
}

void Dispatch::enqueue(Port port, Frame frame) {
  if (waiting_.full()) pool_.run();
  count_in(port);
  if (!waiting_.push({.port = port, .frame = std::move(frame)})) ledger_.dropped.add("no_thread");
}

void Dispatch::run_next(ThreadContext& context) {
  auto [port, frame] = waiting_.pop();
  const auto ticket = reorder_.admit(program_->flow_of(port, frame));
  std::vector<Emission> emitted = std::exchange(spare_list_, {});
  PacketThread thread{context, emitted, port, frame, limits_.split};
  const Verdict verdict = run_program(thread);
  spare_list_ = reorder_.finish(
      ticket, {.packet = std::move(frame), .verdict = verdict, .emitted = std::move(emitted)});
}

Verdict Dispatch::run_program(PacketThread& thread) {
  try {
    return program_->on_packet(thread);
  } catch (const std::bad_alloc&) {
    throw;  // no fault of the program's, and it may have left its tables half changed
  } catch (const std::exception& error) {
    if (ledger_.dropped.of(program_exception.name()) == 0) {
      log_warning(fmt::format("the program threw '{}'; such packets are dropped as {}",
                              error.what(), program_exception.name()));
    }
    return drop(program_exception);
  }
}

}  // namespace triode

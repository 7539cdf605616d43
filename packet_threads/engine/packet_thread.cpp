#include "triode/packet_threads/packet_thread.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "triode/emu_core/net/transport.hpp"
#include "triode/packet_threads/engine/dispatch.hpp"

namespace triode {

PacketThread::PacketThread(Dispatch& dispatch, ThreadContext& context, Port port,
                           PacketOutcome& outcome)
    : Thread{context, &outcome.emitted},
      dispatch_{dispatch},
      outcome_{outcome},
      port_{port},
      arrival_{outcome.arrival},
      frame_{outcome.packet},
      head_{context.room_for_head()} {
  if (!context.is_instrumented()) fixed_time_ = arrival_;
  load_head();
}

void PacketThread::load_head() {
  size_ = frame_.size();
  head_size_ = head_size_for(size_);
  frame_.read(0, head_.first(head_size_));
}

// An edited packet no longer shows what the program saw in it.
bool PacketThread::may_move_on() const {
  dispatch_.ask_for_bursts();
  return !tail_ && dispatch_.has_successor(port_, arrival_);
}

bool PacketThread::move_on(Verdict verdict, const Burst& burst) {
  if (credit_ < 0 || context_.has_failed() || !dispatch_.has_successor(port_, arrival_) ||
      !dispatch_.successor_has(burst.likeness)) {
    return false;
  }
  const bool is_edited = tail_.has_value();
  if (tail_) {
    rebuild_frame(*tail_);
    tail_.reset();
    checksum_is_offloaded_ = false;
    fragment_sum_.reset();
  }
  dispatch_.move_on(verdict, outcome_, is_edited);
  credit_ = burst.credit;
  local_taken_ = burst.local_taken;
  load_head();
  return true;
}

std::size_t PacketThread::head_size_for(std::size_t packet_size) const {
  const ThreadLimits& limits = context_.environment().limits;
  return packet_size <= limits.unsplit_up_to ? packet_size : std::min(packet_size, limits.head);
}

void PacketThread::throw_past_the_end(std::size_t offset, std::size_t size) const {
  throw std::out_of_range{
      fmt::format("a packet of {} bytes has no {} bytes at offset {}", this->size(), size, offset)};
}

void PacketThread::require_room_for(Bytes into) const {
  if (!context_.is_local(into)) require_local(into.size());
}

void PacketThread::walk_packet(std::size_t offset, const std::function<void(Bytes piece)>& visit,
                               std::size_t piece_size) {
  if (piece_size == 0) throw std::invalid_argument{"a walk's pieces must hold a byte"};
  require_within(offset, 0);
  const std::size_t taken_before = local_taken_;
  const MutableBytes buffer = local(piece_size);
  const std::size_t taken_with_buffer = local_taken_;
  for (; offset < size(); offset += piece_size) {
    const MutableBytes piece = buffer.first(std::min(piece_size, size() - offset));
    read_packet(offset, piece);
    visit(piece);
  }
  if (local_taken_ == taken_with_buffer) local_taken_ = taken_before;
}

Checksum PacketThread::sum_packet(Checksum start, std::size_t offset, std::size_t size) {
  await_tail("sum_packet", offset, size);
  return packet().add_to(start, offset, size);
}

void PacketThread::record_original_checksum() {
  constexpr std::size_t max_unmerged_size = 16'384;
  const auto message = TransportHeader::find(head(), size());
  if (!message) return;
  const auto total = [&] {
    return frame_.add_to(message->pseudo_header(message->size), message->offset, message->size);
  };
  if (!message->is_whole) fragment_sum_ = total().sum();
  // One correct checksum in 65,536 looks unfinished by chance, so verify it if the packet is small
  // enough to have crossed a wire.
  checksum_is_offloaded_ =
      message->is_unfinished() && (size() > max_unmerged_size || !total().verifies());
}

Payload& PacketThread::begin_editing() {
  if (tail_) return *tail_;
  record_original_checksum();
  frame_.marks().joinable = false;
  return tail_.emplace(frame_.slice(head_size_, frame_.size() - head_size_));
}

void PacketThread::rebuild_frame(const Payload& tail) {
  const FrameMarks marks = frame_.marks();
  frame_ = frames().frame(head(), tail);
  frame_.marks() = marks;
}

MutableBytes PacketThread::edit_head() {
  begin_editing();
  return {head_.data(), head_size_};
}

void PacketThread::write_packet(std::size_t offset, Bytes bytes) {
  await_tail("write_packet", offset, bytes.size());
  Payload& tail = begin_editing();
  const std::size_t in_head = std::min(bytes.size(), head_size_ - std::min(offset, head_size_));
  // The tail comes first, as `bytes` may lie in the head.
  if (in_head < bytes.size()) {
    rebuild_frame({});  // so that the frame does not count as sharing the tail
    if (!tail.can_be_filled()) tail = frames().payload(tail.bytes());
    std::ranges::copy(bytes.subspan(in_head),
                      tail.bytes_to_fill().subspan(offset + in_head - head_size_).begin());
  }
  if (in_head > 0) std::memmove(&head_[offset], bytes.data(), in_head);
}

void PacketThread::splice(std::size_t offset, std::size_t removed, Bytes added) {
  require_within(offset, removed);
  const std::size_t new_size = size() - removed + added.size();
  if (new_size > max_frame_size) throw std::length_error{"a frame holds at most 262,144 bytes"};
  Payload& tail = begin_editing();

  const std::size_t end = offset + removed;
  // If the head would grow too long, or too short to parse, the whole packet is split into head and
  // tail again.
  const std::size_t new_head = head_size_ - std::min(removed, head_size_) + added.size();
  const bool stays_in_head = end <= head_size_ && new_head <= head_.size() &&
                             new_head >= std::min(new_size, ThreadLimits::min_head);
  if (!stays_in_head && --credit_ < 0) await({.operation = "resize_packet", .bytes = added.size()});

  const std::size_t rest = (stays_in_head ? head_size_ : size()) - end;
  Payload spliced = frames().payload(offset + added.size() + rest);
  const MutableBytes bytes = spliced.bytes_to_fill();
  packet().read(0, bytes.first(offset));
  std::ranges::copy(added, bytes.subspan(offset).begin());
  frame_.read(end, bytes.last(rest));

  resize_head(stays_in_head ? bytes.size() : head_size_for(new_size));
  std::ranges::copy(bytes.first(head_size_), head_.begin());
  if (!stays_in_head) tail = spliced.slice(head_size_, new_size - head_size_);
  size_ = new_size;
}

void PacketThread::resize_head(std::size_t size) {
  if (size > head_size_) require_local(size - head_size_);
  head_size_ = size;
}

void PacketThread::fix_checksums() {
  const MutableBytes headers = edit_head();
  const auto ethernet = EthernetView::parse(headers);
  if (const auto ip = ethernet ? Ipv4View::parse(*ethernet) : std::nullopt; ethernet && ip) {
    const MutableBytes header = headers.subspan(ethernet->header_size(), ip->header_size());
    Ipv4View::checksum_field.set(header, 0);
    Ipv4View::checksum_field.set(header, Checksum{}.add(header).field());
  }

  const auto message = TransportHeader::find(headers, size());
  if (!message || (!message->is_whole && !fragment_sum_)) return;
  Checksum start = message->pseudo_header(message->size);
  if (checksum_is_offloaded_) {
    message->checksum_field().set(headers, start.sum());
    return;
  }
  // Adding a number's complement takes it out of the sum.
  start.add_number(static_cast<std::uint16_t>(~message->checksum));
  if (!message->is_whole) start.add_number(static_cast<std::uint16_t>(~fragment_sum_.value_or(0)));
  const Checksum sum = sum_packet(start, message->offset, message->size);
  message->checksum_field().set(headers, message->on_the_wire(sum.field()));
}

}  // namespace triode

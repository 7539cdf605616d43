// Public header. A thread with a packet. The packet's head is in the thread's local memory; its
// tail stays in the packet buffer. Offsets count from the start of the packet. A function makes one
// XTXN if it reaches beyond the head, and throws if it reaches beyond the end.
#pragma once

#include <functional>
#include <optional>

#include "triode/emu_core/net/headers.hpp"
#include "triode/packet_threads/thread.hpp"

namespace triode {

class PacketThread : public Thread {
 public:
  [[nodiscard]] Port port() const { return port_; }
  // When the packet came. Unlike now(), it does not depend on how long the thread has taken.
  [[nodiscard]] Time arrival() const { return arrival_; }
  [[nodiscard]] std::size_t size() const {
    return tail_ ? head_size_ + tail_->size() : frame_.size();
  }

  // What a capture's snap length cut from the end.
  [[nodiscard]] std::size_t bytes_cut() const { return frame_.marks().bytes_cut; }

  // Reading.

  [[nodiscard]] Bytes head() const { return {head_.data(), head_size_}; }
  // What is read from the tail must fit in the thread's local memory.
  void read_packet(std::size_t offset, MutableBytes into);
  // Calls `visit` on the packet from `offset` to its end, a piece at a time.
  void walk_packet(std::size_t offset, const std::function<void(Bytes piece)>& visit,
                   std::size_t piece_size = 64);
  Checksum sum_packet(Checksum start, std::size_t offset, std::size_t size);

  // Later changes to the packet do not reach what these two return.

  // A part of the packet, for an XTXN or a new frame to take. Its bytes are read from the tail.
  [[nodiscard]] Payload part(std::size_t offset, std::size_t size) {
    await_tail("part", offset, size);
    return packet().slice(offset, size);
  }
  // The packet as it stands, to emit. It shares the packet's buffer, as a chip's multicast copies
  // do, and so makes no XTXN.
  [[nodiscard]] Frame copy() { return packet().copy(); }

  // Of an IPv4 or IPv6 packet. Any other has none, and set_ecn() leaves it alone.
  [[nodiscard]] std::optional<Ecn> ecn() const { return ecn_of(head()); }
  void set_ecn(Ecn ecn) { triode::set_ecn(edit_head(), ecn); }

  // Changing. After grow() or shrink(), take the head and parse it again.

  [[nodiscard]] MutableBytes edit_head();
  void write_packet(std::size_t offset, Bytes bytes);
  // Puts `bytes` in at `offset`, and moves the rest along.
  void grow(std::size_t offset, Bytes bytes) { splice(offset, 0, bytes); }
  // Takes `size` bytes out at `offset`.
  void shrink(std::size_t offset, std::size_t size) { splice(offset, size, {}); }

  // Makes the checksums of IPv4, and of TCP or UDP over either IP, right for what the packet holds.
  // One that the sender left to offload stays so. Other packets are left alone.
  void fix_checksums();

 private:
  friend class Dispatch;

  PacketThread(ThreadContext& context, std::vector<OutgoingFrame>& held, Port port, Frame& frame,
               Time arrival);

  // Brings `frame_` up to date with the thread's changes.
  const Frame& packet() {
    if (tail_) rebuild_frame(*tail_);
    return frame_;
  }
  void rebuild_frame(const Payload& tail);
  [[nodiscard]] std::size_t head_size_for(std::size_t packet_size) const;
  void require_within(std::size_t offset, std::size_t size) const;
  void await_tail(std::string_view operation, std::size_t offset, std::size_t size);
  void record_original_checksum();
  Payload& begin_editing();
  void splice(std::size_t offset, std::size_t removed, Bytes added);
  void resize_head(std::size_t size);

  Port port_;
  Time arrival_;
  Frame& frame_;
  std::span<std::uint8_t, Frame::max_headers> head_;
  // Set at the first edit. From then on the packet is `head_` plus this, and `frame_` may be stale.
  std::optional<Payload> tail_;
  bool checksum_is_offloaded_ = false;
  // The original sum of a first fragment. The other fragments are not here, so fix_checksums()
  // adjusts the checksum to keep this sum unchanged.
  std::optional<std::uint16_t> fragment_sum_;
};

}  // namespace triode

// Public header. A thread with a packet. The packet's head is in the thread's local memory; its
// tail stays in the packet buffer. Offsets count from the start of the packet. A function makes one
// XTXN if it reaches beyond the head, and throws if it reaches beyond the end.
#pragma once

#include <functional>
#include <optional>

#include "triode/emu_core/net/headers.hpp"
#include "triode/packet_threads/likeness.hpp"
#include "triode/packet_threads/thread.hpp"
#include "triode/packet_threads/verdict.hpp"

namespace triode {

class Dispatch;
struct PacketOutcome;

class PacketThread : public Thread {
 public:
  [[nodiscard]] Port port() const { return port_; }
  // When the packet came. Unlike now(), it does not depend on how long the thread has taken.
  [[nodiscard]] Time arrival() const { return arrival_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  // What a capture's snap length cut from the end.
  [[nodiscard]] std::size_t bytes_cut() const { return frame_.marks().bytes_cut; }

  // Reading.

  [[nodiscard]] Bytes head() const { return {head_.data(), head_size_}; }
  // What is read from the tail must fit in the thread's local memory.
  void read_packet(std::size_t offset, MutableBytes into) {
    await_reading(offset, into);
    packet().read(offset, into);
  }
  // The same, but it may spare the copy. The bytes last until the packet changes or ends.
  [[nodiscard]] Bytes view_packet(std::size_t offset, MutableBytes spare) {
    await_reading(offset, spare);
    if (!tail_) return frame_.view(offset, spare);
    packet().read(offset, spare);  // as the frame of an edited packet is made anew for each use
    return spare;
  }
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

  // Bursts. Calls handle() for this packet. While the next packet that waits is alike, it then ends
  // this one with that verdict, becomes the next one's thread, and calls handle() again. So what
  // the program did before this call is done once for the burst. Views of the headers that are
  // alike stay valid, and under Alike::datagram so do those of the whole head. Only code that sees
  // every packet may call this, and on_packet() must return the result, which is the last packet's
  // verdict.
  template <std::invocable Handle>
  Verdict for_burst(Alike alike, const Handle& handle) {
    if (!may_move_on()) return handle();
    const Burst burst{.likeness{alike, frame_}, .credit = credit_, .local_taken = local_taken_};
    for (;;) {
      if (const Verdict verdict = handle(); !move_on(verdict, burst)) return verdict;
    }
  }

 private:
  friend class Dispatch;

  // Each packet of a burst starts with the budgets that the first had left at for_burst().
  struct Burst {
    Likeness likeness;
    std::int64_t credit;
    std::size_t local_taken;
  };

  PacketThread(Dispatch& dispatch, ThreadContext& context, Port port, PacketOutcome& outcome);

  void load_head();
  [[nodiscard]] bool may_move_on() const;
  bool move_on(Verdict verdict, const Burst& burst);

  // Brings `frame_` up to date with the thread's changes.
  const Frame& packet() {
    if (tail_) rebuild_frame(*tail_);
    return frame_;
  }
  void rebuild_frame(const Payload& tail);
  [[nodiscard]] std::size_t head_size_for(std::size_t packet_size) const;
  void require_within(std::size_t offset, std::size_t size) const {
    if (offset > this->size() || size > this->size() - offset) throw_past_the_end(offset, size);
  }
  [[noreturn]] void throw_past_the_end(std::size_t offset, std::size_t size) const;
  void require_room_for(Bytes into) const;
  void await_tail(std::string_view operation, std::size_t offset, std::size_t size) {
    require_within(offset, size);
    const std::size_t end = offset + size;
    if (end > head_size_ && --credit_ < 0) [[unlikely]] {
      await({.operation = operation, .bytes = std::min(size, end - head_size_)});
    }
  }
  void await_reading(std::size_t offset, Bytes into) {
    await_tail("read_packet", offset, into.size());
    if (offset + into.size() > head_size_ && into.size() > local_left()) require_room_for(into);
  }
  void record_original_checksum();
  Payload& begin_editing();
  void splice(std::size_t offset, std::size_t removed, Bytes added);
  void resize_head(std::size_t size);

  Dispatch& dispatch_;
  PacketOutcome& outcome_;
  Port port_;
  Time arrival_;
  Frame& frame_;
  std::size_t size_ = 0;
  std::span<std::uint8_t, Frame::max_headers> head_;
  // Set at the first edit. From then on the packet is `head_` plus this, and `frame_` may be stale.
  std::optional<Payload> tail_;
  bool checksum_is_offloaded_ = false;
  // The original sum of a first fragment. The other fragments are not here, so fix_checksums()
  // adjusts the checksum to keep this sum unchanged.
  std::optional<std::uint16_t> fragment_sum_;
};

}  // namespace triode

// Segmentation and checksum offload in software: what a NIC would have done to a merged frame.
#pragma once

#include <algorithm>
#include <vector>

#include "triode/emu_core/net/nested_message.hpp"

namespace triode {

// The most that segment offload takes in one send, leaving room for any headers within 64 KiB.
inline constexpr std::size_t max_merged_payload = 65'400;

constexpr std::size_t segments_in_one_send(std::size_t segment_size) {
  constexpr std::size_t kernel_limit = 64;
  return std::clamp<std::size_t>(max_merged_payload / std::max<std::size_t>(segment_size, 1), 1,
                                 kernel_limit);
}

// The TCP segments or UDP datagrams that carry a merged frame's payload, `segment_size` bytes at a
// time. Each is cut only when it is taken. They share the frame's bytes, and their checksums are
// left unfinished.
class Segments {
 public:
  Segments(FramePool& pool, Frame merged, const TransportHeader& transport,
           std::size_t segment_size);

  [[nodiscard]] const TransportHeader& transport() const { return transport_; }
  [[nodiscard]] std::size_t segment_size() const { return segment_size_; }
  // These two are of all the segments, taken or not. The bytes include each one's headers.
  [[nodiscard]] std::size_t count() const {
    return (payload_size() + segment_size_ - 1) / segment_size_;
  }
  [[nodiscard]] std::size_t bytes() const { return payload_size() + (count() * headers_size()); }

  [[nodiscard]] bool empty() const { return offset_ >= payload_size(); }
  // Whether the next is a datagram over IPv4 whose headers are those of the last that was taken,
  // but for the IP id and checksum.
  [[nodiscard]] bool next_is_like_last() const {
    return has_template_ && payload_size() - offset_ >= segment_size_;
  }
  Frame take();
  // Turns the last that was taken, unchanged, into the next. Requires next_is_like_last().
  void advance(Frame& last);
  std::vector<Frame> take_all();
  // For a port that leaves the cutting to the kernel.
  Frame take_uncut() && { return std::move(merged_); }

 private:
  [[nodiscard]] std::size_t headers_size() const { return transport_.payload_offset(); }
  [[nodiscard]] std::size_t payload_size() const { return transport_.payload_size(); }
  Frame take_afresh();

  FramePool* pool_;
  Frame merged_;
  TransportHeader transport_;
  std::size_t segment_size_;
  std::size_t offset_ = 0;  // in the payload
  std::size_t taken_ = 0;
  // The first datagram's headers, its IP id, and its IP header's sum without that id.
  bool has_template_ = false;
  std::array<std::uint8_t, Frame::max_headers> template_{};
  std::uint16_t first_id_ = 0;
  Checksum ip_sum_;
};

// The segments of any merged message. These are copies, and all their checksums are finished, as no
// port can ask the kernel to finish one that lies in a tunnel.
std::vector<Frame> cut_segments(FramePool& pool, Bytes merged, const NestedMessage& message,
                                std::size_t segment_size);

// The payload size at which to cut merged TCP. Nothing, unless it can be cut to fit the MTU, and is
// larger than the MTU or than its sender's own segments.
std::optional<std::size_t> tcp_segment_size(const Frame& frame, const TransportHeader& transport,
                                            std::size_t mtu);

// Completes an unfinished checksum, in a whole frame's bytes.
void finish_checksum(MutableBytes frame);

}  // namespace triode

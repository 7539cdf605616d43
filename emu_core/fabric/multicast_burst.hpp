// Consecutive multicast datagrams of one size, for the same recipients. Their payloads are laid end
// to end once, and every recipient gets those same bytes as one merged frame.
#pragma once

#include <span>
#include <vector>

#include "triode/emu_core/fabric/multicast.hpp"
#include "triode/emu_core/net/segments.hpp"

namespace triode {

class MulticastBurst : Pinned {
 public:
  explicit MulticastBurst(FramePool& pool) : pool_{pool} {}

  // The burst must be empty. It then takes datagrams like this one, also after each clear().
  void address(std::span<const Recipient> recipients, const MulticastDatagram& datagram);
  [[nodiscard]] bool is_addressed_as(std::span<const Recipient> recipients,
                                     const MulticastDatagram& datagram) const;
  [[nodiscard]] std::span<const Recipient> recipients() const { return recipients_; }

  // `body` is a datagram's UDP payload. The burst must not be full.
  void add(const Frame& body);
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] bool is_full() const { return count_ == capacity_; }
  void clear() { count_ = 0; }

  // All the datagrams under one set of headers. With a count of 1, that is an ordinary frame.
  [[nodiscard]] Frame frame_for(const Recipient& recipient) const;
  [[nodiscard]] Segments segments_for(const Recipient& recipient) const;

 private:
  FramePool& pool_;
  std::vector<Recipient> recipients_;
  Endpoint from_;
  Ecn ecn_ = Ecn::not_capable;
  std::size_t datagram_size_ = 0;
  std::size_t capacity_ = 0;
  std::size_t count_ = 0;
  Payload bodies_;
};

}  // namespace triode

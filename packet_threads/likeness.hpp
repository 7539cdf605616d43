// Public header. Which packets make a burst, for PacketThread::for_burst().
#pragma once

#include <array>
#include <cstdint>

#include "triode/emu_core/net/datagram.hpp"

namespace triode {

// What the packets of a burst have in common, besides their port and their time of arrival.
enum class Alike : std::uint8_t {
  // The Ethernet header, with its tags.
  ethernet,
  // Their size, and every byte of their Ethernet, IPv4 and UDP headers but for the IP id and IP
  // checksum. Each is a whole datagram with a correct IP checksum, and with a UDP checksum that is
  // absent or left to offload.
  datagram,
};

// Compares packets with the first of a burst. It is not for programs.
class Likeness {
 public:
  Likeness(Alike alike, const Frame& first);

  // False if the first packet is not of the kind, so that none is like it.
  [[nodiscard]] bool is_possible() const { return headers_size_ != 0; }
  [[nodiscard]] bool matches(const Frame& packet) const;

 private:
  Alike alike_;
  std::size_t frame_size_;
  std::size_t ip_offset_ = 0;
  std::size_t headers_size_ = 0;
  std::array<std::uint8_t, DatagramView::max_size> headers_{};
};

}  // namespace triode

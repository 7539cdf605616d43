// Public header.
//
// A view of an IPv6 header, and of the extension headers that follow it.
#pragma once

#include "triode/emu_core/net/headers.hpp"

namespace triode {

class Ipv6View {
 public:
  static constexpr std::size_t min_size = 40;
  // The version, the traffic class and the flow label.
  static constexpr Field<std::uint32_t> first_word_field{0};
  static constexpr Field<std::uint16_t> payload_length_field{4};
  static constexpr Field<std::uint8_t> next_header_field{6};
  static constexpr Field<std::uint8_t> hop_limit_field{7};
  static constexpr Field<Ipv6Address> source_field{8};
  static constexpr Field<Ipv6Address> destination_field{24};
  static constexpr unsigned ecn_shift = 20;

  // It passes over options and routing headers, and is nothing if those are not all at hand.
  static std::optional<Ipv6View> parse(const EthernetView& ethernet);

  [[nodiscard]] Ipv6Address source() const { return source_field.get(bytes_); }
  [[nodiscard]] Ipv6Address destination() const { return destination_field.get(bytes_); }
  [[nodiscard]] std::uint8_t hop_limit() const { return hop_limit_field.get(bytes_); }
  [[nodiscard]] std::uint32_t flow_label() const {
    return first_word_field.get(bytes_) & 0xF'FFFFU;
  }
  [[nodiscard]] Ecn ecn() const {
    return static_cast<Ecn>((first_word_field.get(bytes_) >> ecn_shift) & 3U);
  }
  // Of what follows those extension headers.
  [[nodiscard]] IpProtocol protocol() const { return protocol_; }
  [[nodiscard]] bool is_fragment() const { return protocol_ == IpProtocol::ipv6_fragment; }
  [[nodiscard]] std::size_t header_size() const { return header_size_; }
  // As the header claims it, with all headers. Offload can leave it at 40.
  [[nodiscard]] std::size_t total_length() const {
    return min_size + payload_length_field.get(bytes_);
  }
  [[nodiscard]] Bytes payload() const { return bytes_.subspan(header_size_); }

 private:
  Ipv6View(Bytes bytes, std::size_t header_size, IpProtocol protocol)
      : bytes_{bytes}, header_size_{header_size}, protocol_{protocol} {}

  Bytes bytes_;
  std::size_t header_size_;
  IpProtocol protocol_;
};

}  // namespace triode

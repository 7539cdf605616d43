// Public header.
//
// A view of a TCP header, over IPv4 or IPv6.
#pragma once

#include "triode/emu_core/net/ipv6.hpp"

namespace triode {

class TcpView {
 public:
  enum class Flag : std::uint8_t {
    fin = 1,
    syn = 2,
    rst = 4,
    psh = 8,
    ack = 16,
    urg = 32,
    ece = 64,
    cwr = 128
  };

  static constexpr std::size_t min_size = 20;
  static constexpr Field<std::uint16_t> source_port_field{0};
  static constexpr Field<std::uint16_t> destination_port_field{2};
  static constexpr Field<std::uint32_t> sequence_field{4};
  static constexpr Field<std::uint32_t> acknowledgment_field{8};
  static constexpr Field<std::uint8_t> data_offset_field{12};
  static constexpr Field<std::uint8_t> flags_field{13};
  static constexpr Field<std::uint16_t> window_field{14};
  static constexpr Field<std::uint16_t> checksum_field{16};

  // These refuse a fragment, and a header whose options are not all at hand.
  static std::optional<TcpView> parse(const Ipv4View& ip);
  static std::optional<TcpView> parse(const Ipv6View& ip);

  [[nodiscard]] std::uint16_t source_port() const { return source_port_field.get(bytes_); }
  [[nodiscard]] std::uint16_t destination_port() const {
    return destination_port_field.get(bytes_);
  }
  [[nodiscard]] std::uint32_t sequence() const { return sequence_field.get(bytes_); }
  [[nodiscard]] std::uint32_t acknowledgment() const { return acknowledgment_field.get(bytes_); }
  [[nodiscard]] bool has(Flag flag) const {
    return (flags_field.get(bytes_) & static_cast<std::uint8_t>(flag)) != 0;
  }
  [[nodiscard]] std::uint16_t window() const { return window_field.get(bytes_); }
  [[nodiscard]] std::size_t header_size() const {
    return std::size_t{4} * (data_offset_field.get(bytes_) >> 4U);
  }
  [[nodiscard]] Bytes options() const { return bytes_.first(header_size()).subspan(min_size); }
  // Without any padding of the frame.
  [[nodiscard]] Bytes payload() const { return bytes_.subspan(header_size()); }

 private:
  explicit TcpView(Bytes bytes) : bytes_{bytes} {}
  static std::optional<TcpView> in(Bytes segment);

  Bytes bytes_;
};

}  // namespace triode

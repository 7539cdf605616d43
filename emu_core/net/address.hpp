// Public header. IPv4 and MAC addresses.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

namespace triode {

struct Ipv4Address {
  std::array<std::uint8_t, 4> octets{};

  // Throws a std::runtime_error.
  static Ipv4Address parse(std::string_view text);

  [[nodiscard]] constexpr bool is_multicast() const { return (octets[0] & 0xF0U) == 0xE0U; }
  [[nodiscard]] constexpr bool is_unicast() const { return octets[0] != 0 && octets[0] < 0xE0U; }
  // GCC's own comparison of arrays calls memcmp.
  constexpr bool operator==(const Ipv4Address& other) const {
    return std::bit_cast<std::uint32_t>(octets) == std::bit_cast<std::uint32_t>(other.octets);
  }
};

struct Ipv6Address {
  std::array<std::uint8_t, 16> octets{};

  // Throws a std::runtime_error.
  static Ipv6Address parse(std::string_view text);

  [[nodiscard]] constexpr bool is_multicast() const { return octets[0] == 0xFF; }
  constexpr bool operator==(const Ipv6Address&) const = default;
};

struct UdpAddress {
  Ipv4Address ip;
  std::uint16_t port = 0;
  constexpr bool operator==(const UdpAddress&) const = default;
};

struct MacAddress {
  std::array<std::uint8_t, 6> octets{};

  // Takes colons or hyphens between the octets. Throws a std::runtime_error.
  static MacAddress parse(std::string_view text);

  static constexpr MacAddress broadcast() { return {{0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF}}; }

  // A locally administered address that ends in the IPv4 address.
  static constexpr MacAddress derived_from(Ipv4Address address) {
    const auto& ip = address.octets;
    return {{0x02, 0x00, ip[0], ip[1], ip[2], ip[3]}};
  }

  // Where Ethernet delivers a multicast group (RFC 1112).
  static constexpr MacAddress of_group(Ipv4Address group) {
    const auto& ip = group.octets;
    return {{0x01, 0x00, 0x5E, static_cast<std::uint8_t>(ip[1] & 0x7FU), ip[2], ip[3]}};
  }

  [[nodiscard]] constexpr bool is_multicast() const { return (octets[0] & 1U) != 0; }
  constexpr bool operator==(const MacAddress&) const = default;
};

// The switch's own addresses, at which it answers as a host.
struct SwitchAddress {
  Ipv4Address ip;
  MacAddress mac;
};

std::string to_string(Ipv4Address address);
std::string to_string(const Ipv6Address& address);
std::string to_string(MacAddress address);

}  // namespace triode

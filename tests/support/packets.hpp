// Packets written out byte by byte from the RFCs, with none of the product's code.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

namespace triode::test {

using Octets = std::vector<std::uint8_t>;
using Packets = std::vector<Octets>;

// Host n has the address 10.0.0.n and the MAC 02:00:0a:00:00:n.
inline constexpr std::uint8_t the_switch = 254;
inline constexpr std::uint8_t everybody = 255;

Octets joined(std::initializer_list<Octets> parts);
Octets big_endian(std::uint64_t value, std::size_t size);
std::uint64_t number_at(const Octets& bytes, std::size_t offset, std::size_t size);
Octets counting(std::size_t size);
Octets words(const std::vector<std::int32_t>& values);
std::uint16_t ones_complement_sum(std::span<const std::uint8_t> bytes);

Octets mac_of(std::uint8_t host);
Octets ip_of(std::uint8_t host);
Octets vlan_tag(std::uint16_t control, std::uint16_t type = 0x8100);
Octets ethernet(std::uint8_t from, std::uint8_t to, std::uint16_t type, const Octets& payload,
                const Octets& tags = {});
Octets ipv4(std::uint8_t from, std::uint8_t to, std::uint8_t protocol, const Octets& payload);

enum class Sum : std::uint8_t { right, unfinished, none, wrong };

// Fills in the checksum at `offset` of a TCP or UDP message.
Octets with_checksum(Octets message, std::size_t offset, const Octets& addresses,
                     std::uint8_t protocol, Sum sum);
Octets udp_frame(std::uint8_t from, std::uint8_t to, const Octets& payload, Sum sum = Sum::right,
                 std::uint16_t port = 12'000);

inline constexpr std::size_t udp_payload_offset = 42;

}  // namespace triode::test

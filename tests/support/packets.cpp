#include "tests/support/packets.hpp"

namespace triode::test {

Octets joined(std::initializer_list<Octets> parts) {
  Octets whole;
  for (const Octets& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

Octets big_endian(std::uint64_t value, std::size_t size) {
  Octets bytes(size);
  for (std::size_t i = size; i-- > 0; value >>= 8U) bytes[i] = static_cast<std::uint8_t>(value);
  return bytes;
}

std::uint64_t number_at(const Octets& bytes, std::size_t offset, std::size_t size) {
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < size; ++i) number = (number << 8U) | bytes.at(offset + i);
  return number;
}

Octets counting(std::size_t size) {
  Octets bytes(size);
  for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<std::uint8_t>(i % 251);
  return bytes;
}

Octets words(const std::vector<std::int32_t>& values) {
  Octets bytes;
  for (const std::int32_t value : values) {
    for (const std::uint8_t byte : big_endian(static_cast<std::uint32_t>(value), 4))
      bytes.push_back(byte);
  }
  return bytes;
}

std::uint16_t ones_complement_sum(std::span<const std::uint8_t> bytes) {
  unsigned sum = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    sum += i % 2 == 0 ? bytes[i] * 256U : bytes[i];
    if (sum > 0xFFFF) sum -= 0xFFFF;
  }
  return static_cast<std::uint16_t>(sum);
}

Octets mac_of(std::uint8_t host) {
  return host == everybody ? Octets(6, 0xFF) : Octets{2, 0, 10, 0, 0, host};
}

Octets ip_of(std::uint8_t host) { return {10, 0, 0, host}; }

Octets vlan_tag(std::uint16_t control, std::uint16_t type) {
  return joined({big_endian(type, 2), big_endian(control, 2)});
}

Octets ethernet(std::uint8_t from, std::uint8_t to, std::uint16_t type, const Octets& payload,
                const Octets& tags) {
  return joined({mac_of(to), mac_of(from), tags, big_endian(type, 2), payload});
}

Octets ipv4(std::uint8_t from, std::uint8_t to, std::uint8_t protocol, const Octets& payload) {
  const auto header = [&](unsigned checksum) {
    return joined({{0x45, 0},
                   big_endian(20 + payload.size(), 2),
                   {0, 0, 0x40, 0, 64, protocol},
                   big_endian(checksum, 2),
                   ip_of(from),
                   ip_of(to)});
  };
  return joined({header(0xFFFFU - ones_complement_sum(header(0))), payload});
}

Octets with_checksum(Octets message, std::size_t offset, const Octets& addresses,
                     std::uint8_t protocol, Sum sum) {
  const Octets pseudo_header = joined({addresses, {0, protocol}, big_endian(message.size(), 2)});
  unsigned checksum = 0xFFFFU - ones_complement_sum(joined({pseudo_header, message}));
  if (sum == Sum::unfinished) checksum = ones_complement_sum(pseudo_header);
  if (sum == Sum::none) checksum = 0;
  if (sum == Sum::wrong) checksum ^= 0x0180U;
  message.at(offset) = static_cast<std::uint8_t>(checksum >> 8U);
  message.at(offset + 1) = static_cast<std::uint8_t>(checksum);
  return message;
}

Octets udp_frame(std::uint8_t from, std::uint8_t to, const Octets& payload, Sum sum,
                 std::uint16_t port) {
  const Octets udp = joined({big_endian(port, 2),
                             big_endian(port, 2),
                             big_endian(8 + payload.size(), 2),
                             {0, 0},
                             payload});
  return ethernet(
      from, to, 0x0800,
      ipv4(from, to, 17, with_checksum(udp, 6, joined({ip_of(from), ip_of(to)}), 17, sum)));
}

}  // namespace triode::test

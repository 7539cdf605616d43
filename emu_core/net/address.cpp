#include "triode/emu_core/net/address.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {

Ipv4Address Ipv4Address::parse(std::string_view text) {
  Ipv4Address address;
  if (text.find('\0') != std::string_view::npos ||
      inet_pton(AF_INET, std::string{text}.c_str(), address.octets.data()) != 1) {
    throw InputError{
        fmt::format("'{}' is not an IPv4 address; give four numbers, such as 10.0.0.254", text)};
  }
  return address;
}

Ipv6Address Ipv6Address::parse(std::string_view text) {
  Ipv6Address address;
  if (text.find('\0') != std::string_view::npos ||
      inet_pton(AF_INET6, std::string{text}.c_str(), address.octets.data()) != 1) {
    throw InputError{fmt::format("'{}' is not an IPv6 address, such as 2001:db8::1", text)};
  }
  return address;
}

std::string to_string(const Ipv6Address& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET6, address.octets.data(), text.data(), text.size());
}

MacAddress MacAddress::parse(std::string_view text) {
  MacAddress address;
  bool valid = text.size() == 17;
  for (std::size_t i = 0; valid && i < address.octets.size(); ++i) {
    const char* digits = &text[3 * i];
    valid = std::from_chars(digits, digits + 2, address.octets[i], 16).ptr == digits + 2 &&
            (i == 5 || digits[2] == ':' || digits[2] == '-');
  }
  if (!valid) {
    throw InputError{
        fmt::format("'{}' is not a MAC address; give six octets, such as 02:00:00:00:00:fe", text)};
  }
  return address;
}

std::string to_string(MacAddress address) {
  return fmt::format("{:02x}", fmt::join(address.octets, ":"));
}

std::string to_string(Ipv4Address address) {
  return fmt::format("{}", fmt::join(address.octets, "."));
}

}  // namespace triode

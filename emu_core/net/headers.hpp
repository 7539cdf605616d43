// Public header. Views of protocol headers. Each is checked once, by parse(), and its accessors
// cannot fail. A view may cover only the start of a frame, so payload() may be only the start of
// the payload.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "triode/emu_core/id.hpp"
#include "triode/emu_core/net/address.hpp"
#include "triode/emu_core/net/bytes.hpp"
#include "triode/emu_core/net/checksum.hpp"

namespace triode {

enum class EtherType : std::uint16_t {
  ipv4 = 0x0800,
  arp = 0x0806,
  vlan = 0x8100,
  ipv6 = 0x86DD,
  service_vlan = 0x88A8,
};

enum class IpProtocol : std::uint8_t {
  icmp = 1,
  tcp = 6,
  udp = 17,
  ipv6_fragment = 44,
  gre = 47,
  icmpv6 = 58,
  sctp = 132
};

// An IP packet's field for explicit congestion notification (RFC 3168).
enum class Ecn : std::uint8_t { not_capable = 0, capable_1 = 1, capable_0 = 2, congestion = 3 };

// Of the IPv4 or IPv6 packet in a frame. It is nothing, and is not set, in any other frame. Setting
// it keeps IPv4's checksum right.
std::optional<Ecn> ecn_of(Bytes frame);
void set_ecn(MutableBytes frame, Ecn ecn);

class Ipv6View;

using VlanId = Id<struct VlanKind>;

// The 802.1Q or 802.1ad tags of a frame, outermost first, as they stand on the wire.
class VlanTags {
 public:
  static constexpr std::size_t tag_size = 4;
  static constexpr std::size_t max_tags = 2;

  // Takes the tags, if any, with which `bytes` begins.
  static VlanTags parse(Bytes bytes);
  // The size in bytes of the tags with which `bytes` begins.
  static std::size_t size_in(Bytes bytes) {
    std::size_t size = 0;
    for (; size < max_tags * tag_size && size + tag_size <= bytes.size(); size += tag_size) {
      const EtherType type{Field<std::uint16_t>{size}.get(bytes)};
      if (type != EtherType::vlan && type != EtherType::service_vlan) break;
    }
    return size;
  }

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] Bytes bytes() const { return {bytes_.data(), count_ * tag_size}; }
  // Zero where there is no such tag, as for a tag that carries only a priority.
  [[nodiscard]] VlanId id(std::size_t depth) const { return VlanId{control(depth) & 0x0FFFU}; }
  [[nodiscard]] unsigned priority(std::size_t depth) const { return control(depth) >> 13U; }
  bool operator==(const VlanTags&) const = default;

 private:
  [[nodiscard]] unsigned control(std::size_t depth) const {
    return depth < count_ ? Field<std::uint16_t>{(depth * tag_size) + 2}.get(bytes_) : 0U;
  }

  std::array<std::uint8_t, max_tags * tag_size> bytes_{};
  std::uint8_t count_ = 0;
};

class EthernetView {
 public:
  static constexpr std::size_t untagged_size = 14;
  static constexpr std::size_t max_size = untagged_size + (VlanTags::max_tags * VlanTags::tag_size);
  static constexpr Field<MacAddress> destination_field{0};
  static constexpr Field<MacAddress> source_field{6};
  static constexpr std::size_t tags_offset = 12;

  static std::optional<EthernetView> parse(Bytes frame) {
    if (frame.size() < untagged_size) return std::nullopt;
    const std::size_t size = untagged_size + VlanTags::size_in(frame.subspan(tags_offset));
    if (frame.size() < size) return std::nullopt;
    return EthernetView{frame, size};
  }

  [[nodiscard]] MacAddress destination() const { return destination_field.get(bytes_); }
  [[nodiscard]] MacAddress source() const { return source_field.get(bytes_); }
  [[nodiscard]] VlanTags tags() const {
    return header_size_ == untagged_size ? VlanTags{}
                                         : VlanTags::parse(bytes_.subspan(tags_offset));
  }
  // The type of what follows the tags.
  [[nodiscard]] EtherType type() const {
    return EtherType{Field<std::uint16_t>{header_size() - 2}.get(bytes_)};
  }
  [[nodiscard]] std::size_t header_size() const { return header_size_; }
  [[nodiscard]] Bytes payload() const { return bytes_.subspan(header_size()); }

 private:
  EthernetView(Bytes bytes, std::size_t header_size) : bytes_{bytes}, header_size_{header_size} {}

  Bytes bytes_;
  std::size_t header_size_;
};

// ARP for IPv4 over Ethernet.
class ArpView {
 public:
  static constexpr std::uint16_t request = 1;
  static constexpr std::uint16_t reply = 2;

  static constexpr std::size_t size = 28;
  static constexpr std::array<std::uint8_t, 6> ipv4_over_ethernet{0, 1, 8, 0, 6, 4};
  static constexpr Field<std::array<std::uint8_t, 6>> kind_field{0};
  static constexpr Field<std::uint16_t> operation_field{6};
  static constexpr Field<MacAddress> sender_mac_field{8};
  static constexpr Field<Ipv4Address> sender_ip_field{14};
  static constexpr Field<MacAddress> target_mac_field{18};
  static constexpr Field<Ipv4Address> target_ip_field{24};

  static std::optional<ArpView> parse(const EthernetView& ethernet);

  [[nodiscard]] bool is_request() const { return operation_field.get(bytes_) == request; }
  [[nodiscard]] MacAddress sender_mac() const { return sender_mac_field.get(bytes_); }
  [[nodiscard]] Ipv4Address sender_ip() const { return sender_ip_field.get(bytes_); }
  [[nodiscard]] Ipv4Address target_ip() const { return target_ip_field.get(bytes_); }

 private:
  explicit ArpView(Bytes bytes) : bytes_{bytes} {}

  Bytes bytes_;
};

inline Checksum ipv4_pseudo_header(Ipv4Address source, Ipv4Address destination, IpProtocol protocol,
                                   std::size_t length) {
  constexpr Field<std::uint32_t> number{0};
  return Checksum{}
      .add_number(number.get(source.octets))
      .add_number(number.get(destination.octets))
      .add_number(static_cast<std::uint32_t>(protocol))
      .add_number(static_cast<std::uint32_t>(length));
}

class Ipv4View {
 public:
  static constexpr std::size_t min_size = 20;
  static constexpr std::size_t max_size = 60;
  static constexpr Field<std::uint8_t> version_and_size_field{0};
  static constexpr Field<std::uint8_t> traffic_class_field{1};
  static constexpr Field<std::uint16_t> total_length_field{2};
  static constexpr Field<std::uint16_t> id_field{4};
  static constexpr Field<std::uint16_t> fragment_field{6};
  static constexpr Field<std::uint8_t> time_to_live_field{8};
  static constexpr Field<std::uint8_t> protocol_field{9};
  static constexpr Field<std::uint16_t> checksum_field{10};
  static constexpr Field<Ipv4Address> source_field{12};
  static constexpr Field<Ipv4Address> destination_field{16};

  static std::optional<Ipv4View> parse(const EthernetView& ethernet) {
    return ethernet.type() == EtherType::ipv4 ? at_start_of(ethernet.payload()) : std::nullopt;
  }
  // For a header that follows no Ethernet header, as in a tunnel.
  static std::optional<Ipv4View> at_start_of(Bytes bytes) {
    if (bytes.size() < min_size) return std::nullopt;
    const Ipv4View view{bytes};
    if (version_and_size_field.get(bytes) >> 4U != 4 || view.header_size() < min_size ||
        view.header_size() > bytes.size()) {
      return std::nullopt;
    }
    return view;
  }

  [[nodiscard]] Ipv4Address source() const { return source_field.get(bytes_); }
  [[nodiscard]] Ipv4Address destination() const { return destination_field.get(bytes_); }
  [[nodiscard]] IpProtocol protocol() const { return IpProtocol{protocol_field.get(bytes_)}; }
  [[nodiscard]] std::uint8_t time_to_live() const { return time_to_live_field.get(bytes_); }
  [[nodiscard]] Ecn ecn() const { return static_cast<Ecn>(traffic_class_field.get(bytes_) & 3U); }
  [[nodiscard]] std::size_t fragment_offset() const {
    return std::size_t{8} * (fragment_field.get(bytes_) & 0x1FFFU);
  }
  [[nodiscard]] bool is_fragment() const { return (fragment_field.get(bytes_) & 0x3FFFU) != 0; }
  [[nodiscard]] std::size_t header_size() const {
    return std::size_t{4} * (version_and_size_field.get(bytes_) & 0x0FU);
  }
  // As the header claims it: the frame may be shorter, or padded. Offload can leave it zero.
  [[nodiscard]] std::size_t total_length() const { return total_length_field.get(bytes_); }
  [[nodiscard]] bool header_is_intact() const {
    return Checksum{}.add(bytes_.first(header_size())).verifies();
  }
  // Whether the packet is no fragment, is of that protocol, and has `size` bytes of payload in
  // view.
  [[nodiscard]] bool carries(IpProtocol expected, std::size_t size) const {
    return protocol() == expected && !is_fragment() && payload().size() >= size &&
           total_length() >= header_size() + size;
  }
  // The start of the checksum of a TCP or UDP message of `length` bytes.
  [[nodiscard]] Checksum pseudo_header(std::size_t length) const {
    return ipv4_pseudo_header(source(), destination(), protocol(), length);
  }
  [[nodiscard]] Bytes payload() const { return bytes_.subspan(header_size()); }

 private:
  explicit Ipv4View(Bytes bytes) : bytes_{bytes} {}

  Bytes bytes_;
};

class IcmpView {
 public:
  enum class Type : std::uint8_t {
    echo_reply = 0,
    unreachable = 3,
    echo_request = 8,
    time_exceeded = 11
  };

  static constexpr std::size_t size = 8;
  static constexpr Field<std::uint8_t> type_field{0};
  static constexpr Field<std::uint16_t> checksum_field{2};
  static constexpr Field<std::uint32_t> echo_id_field{4};

  static std::optional<IcmpView> parse(const Ipv4View& ip);

  [[nodiscard]] Type type() const { return Type{type_field.get(bytes_)}; }
  // An echo's identifier and sequence number together.
  [[nodiscard]] std::uint32_t echo_id() const { return echo_id_field.get(bytes_); }

 private:
  explicit IcmpView(Bytes bytes) : bytes_{bytes} {}

  Bytes bytes_;
};

class UdpView {
 public:
  static constexpr std::size_t size = 8;
  static constexpr Field<std::uint16_t> source_port_field{0};
  static constexpr Field<std::uint16_t> destination_port_field{2};
  static constexpr Field<std::uint16_t> length_field{4};
  static constexpr Field<std::uint16_t> checksum_field{6};

  // Refuses a fragment, and a length that disagrees with the IP header's.
  static std::optional<UdpView> parse(const Ipv4View& ip) {
    if (!ip.carries(IpProtocol::udp, size)) return std::nullopt;
    const std::size_t length = length_field.get(ip.payload());
    if (ip.header_size() + length != ip.total_length()) return std::nullopt;
    return UdpView{ip.payload().first(std::min(length, ip.payload().size()))};
  }

  static std::optional<UdpView> parse(const Ipv6View& ip);

  [[nodiscard]] std::uint16_t source_port() const { return source_port_field.get(bytes_); }
  [[nodiscard]] std::uint16_t destination_port() const {
    return destination_port_field.get(bytes_);
  }
  [[nodiscard]] std::size_t length() const { return length_field.get(bytes_); }
  [[nodiscard]] std::uint16_t checksum() const { return checksum_field.get(bytes_); }
  [[nodiscard]] Bytes payload() const { return bytes_.subspan(size); }

 private:
  explicit UdpView(Bytes bytes) : bytes_{bytes} {}

  Bytes bytes_;
};

}  // namespace triode

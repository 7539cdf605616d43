// Public header. Builds the headers of new frames, and parses UDP over IPv4.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "triode/emu_core/net/frame.hpp"
#include "triode/emu_core/net/headers.hpp"

namespace triode {

// The addresses of a datagram's sender or receiver.
struct Endpoint {
  MacAddress mac;
  Ipv4Address ip;
  std::uint16_t udp_port = 0;

  bool operator==(const Endpoint&) const = default;
};

struct Route {
  Endpoint from;
  Endpoint to;
  VlanTags tags;
  Ecn ecn = Ecn::not_capable;
};

// Writes a new frame's headers, outermost first.
class HeaderWriter {
 public:
  HeaderWriter(const Route& route, EtherType type);

  void add_ipv4(IpProtocol protocol, std::size_t payload_size);
  // The next `size` bytes, zeroed, for the caller to fill.
  MutableBytes add(std::size_t size);
  [[nodiscard]] Bytes bytes() const { return {bytes_.data(), size_}; }

 private:
  Ipv4Address source_;
  Ipv4Address destination_;
  Ecn ecn_;
  std::array<std::uint8_t, 128> bytes_{};
  std::size_t size_ = 0;
};

// A UDP datagram that carries `header`, `payload` and `trailer`. Its checksum is left unfinished.
Frame make_datagram(FramePool& pool, const Route& route, Bytes header, Payload payload,
                    Bytes trailer = {});

// The three headers of a UDP datagram over IPv4, at the start of a frame.
struct DatagramView {
  static constexpr std::size_t max_size =
      EthernetView::max_size + Ipv4View::max_size + UdpView::size;

  static std::optional<DatagramView> parse(Bytes frame) {
    const auto ethernet = EthernetView::parse(frame);
    if (!ethernet) return std::nullopt;
    const auto ip = Ipv4View::parse(*ethernet);
    if (!ip) return std::nullopt;
    const auto udp = UdpView::parse(*ip);
    if (!udp) return std::nullopt;
    return DatagramView{.ethernet = *ethernet, .ip = *ip, .udp = *udp};
  }

  [[nodiscard]] std::size_t udp_offset() const { return ethernet.header_size() + ip.header_size(); }
  [[nodiscard]] std::size_t payload_offset() const { return udp_offset() + UdpView::size; }
  [[nodiscard]] std::size_t payload_size() const { return udp.length() - UdpView::size; }
  [[nodiscard]] Endpoint sender() const {
    return {ethernet.source(), ip.source(), udp.source_port()};
  }
  // Whether the sender left the checksum to offload, and no NIC has computed it since.
  [[nodiscard]] bool checksum_is_unfinished() const {
    return udp.checksum() == ip.pseudo_header(udp.length()).sum();
  }

  // Rewrites `headers`, a copy of these, for a payload of another size.
  void resize(MutableBytes headers, std::size_t payload_size) const;

  EthernetView ethernet;
  Ipv4View ip;
  UdpView udp;
};

}  // namespace triode

#include "triode/pcap_io/live/arrived_offload.hpp"

#include <random>

#include "tests/support/check.hpp"
#include "tests/support/packets.hpp"
#include "triode/pcap_io/live/inferred_offload.hpp"
#include "triode/pcap_io/live/packet_ring.hpp"

namespace triode::test {
namespace {

struct Collector final : Ingress {
  void receive(Port /*port*/, Frame frame) override { packets.push_back(frame.to_vector()); }
  void receive_merged(Port port, Segments datagrams) override {
    while (!datagrams.empty()) receive(port, datagrams.take());
  }
  void refuse(Port /*port*/, DropReason /*reason*/) override {}
  void end_batch() override {}

  Packets packets;
};

// Empty if the frame is refused.
Packets absorbed(const Octets& frame, const VirtioHeader& offload) {
  FramePool pool;
  Collector ingress;
  const bool is_taken = resolve_offload(pool, pool.payload(frame), offload, ingress, Port{1});
  CHECK(is_taken != ingress.packets.empty());
  return ingress.packets;
}

Packets by_libpcap(const Octets& frame, bool leaves_stale_checksums = false) {
  return absorbed(
      frame, infer_offload(frame, {.mtu = 1500, .leaves_stale_checksums = leaves_stale_checksums}));
}

Octets in_vxlan(const Octets& frame, Sum sum) {
  return udp_frame(8, 9, joined({{8, 0, 0, 0, 0, 0, 5, 0}, frame}), sum, 4789);
}

Octets tcp_frame(std::size_t payload, Sum sum) {
  Octets segment = joined({Octets(20), counting(payload)});
  segment[12] = 0x50;
  return ethernet(1, 2, 0x0800,
                  ipv4(1, 2, 6, with_checksum(segment, 16, joined({ip_of(1), ip_of(2)}), 6, sum)));
}

constexpr VirtioHeader merged_udp_in_vxlan{.flags = VirtioHeader::checksum_flag,
                                           .segmentation = VirtioHeader::Segmentation::udp,
                                           .segment_size = 100,
                                           .checksum_start = 84,
                                           .checksum_offset = 6};

TEST_CASE("a segment that is cut from a tunnel is the frame that its sender would have made") {
  const Octets inner = udp_frame(1, 2, counting(250), Sum::unfinished);
  for (const auto& [before, after] :
       {std::pair{Sum::none, Sum::none}, {Sum::unfinished, Sum::right}}) {
    const Packets segments = absorbed(in_vxlan(inner, before), merged_udp_in_vxlan);
    REQUIRE(segments.size() == 3);
    CHECK(segments[0] == in_vxlan(udp_frame(1, 2, counting(100)), after));
    CHECK(segments[2].size() == segments[0].size() - 50);
  }
}

TEST_CASE("a merged frame that is not what its header says is refused") {
  const Octets frame = in_vxlan(udp_frame(1, 2, counting(250), Sum::unfinished), Sum::none);
  VirtioHeader elsewhere = merged_udp_in_vxlan;
  elsewhere.checksum_start = 90;
  CHECK(absorbed(frame, elsewhere).empty());
  VirtioHeader as_tcp = merged_udp_in_vxlan;
  as_tcp.segmentation = VirtioHeader::Segmentation::tcp_ipv4;
  CHECK(absorbed(frame, as_tcp).empty());
}

TEST_CASE("SCTP's checksum is the CRC of RFC 3720's example") {
  const Octets frame = ethernet(1, 2, 0x0800, ipv4(1, 2, 132, Octets(32)));
  const Octets packet = joined({Octets(8), {0xAA, 0x36, 0x91, 0x8A}, Octets(20)});
  CHECK(by_libpcap(frame) == Packets{ethernet(1, 2, 0x0800, ipv4(1, 2, 132, packet))});
}

TEST_CASE(
    "under libpcap a tunnel's checksum is finished, but not one that a datagram only quotes") {
  const Octets unfinished = tcp_frame(100, Sum::unfinished);
  CHECK(by_libpcap(in_vxlan(unfinished, Sum::none)) ==
        Packets{in_vxlan(tcp_frame(100, Sum::right), Sum::none)});
  CHECK(by_libpcap(in_vxlan(unfinished, Sum::right)) == Packets{in_vxlan(unfinished, Sum::right)});
}

TEST_CASE(
    "under libpcap a large frame's wrong checksum is trusted only where the NIC leaves it so") {
  const Octets stale = tcp_frame(4000, Sum::wrong);
  CHECK(by_libpcap(stale) == Packets{stale});
  CHECK(by_libpcap(stale, true) == Packets{tcp_frame(4000, Sum::unfinished)});
  CHECK(by_libpcap(udp_frame(1, 2, counting(4000), Sum::wrong), true).empty());
  CHECK(by_libpcap(udp_frame(1, 2, counting(4000)), true).size() == 1);
}

TEST_CASE("the datagram that an ICMP error quotes is no tunnel's") {
  const Octets quoted = udp_frame(2, 1, counting(20), Sum::unfinished);
  const Octets error =
      ethernet(1, 2, 0x0800,
               ipv4(1, 2, 1, joined({{3, 3}, Octets(6), {quoted.begin() + 14, quoted.end()}})));
  CHECK(by_libpcap(error) == Packets{error});
}

TEST_CASE("datagrams that a NIC merged are cut apart, whatever their payload looks like") {
  const Octets packet = tcp_frame(900, Sum::right);
  const Octets frame = udp_frame(1, 2, packet, Sum::wrong);
  CHECK(absorbed(frame, {.segmentation = VirtioHeader::Segmentation::udp, .segment_size = 200})
            .size() == 5);
}

TEST_CASE("no damage to a merged frame makes cutting it throw, or invent bytes") {
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  const std::array frames{in_vxlan(udp_frame(1, 2, counting(250), Sum::unfinished), Sum::right),
                          in_vxlan(tcp_frame(3000, Sum::unfinished), Sum::unfinished)};
  for (std::size_t round = 0; round < 20'000; ++round) {
    Octets frame = frames.at(round % 2);
    for (int left = 2; left > 0; --left)
      frame[random() % 110] = static_cast<std::uint8_t>(random());
    if (round % 5 == 0) frame.resize(random() % frame.size());
    for (const Packets& packets : {absorbed(frame, merged_udp_in_vxlan), by_libpcap(frame, true)}) {
      const auto is_no_larger = [&](const Octets& each) { return each.size() <= frame.size(); };
      REQUIRE(std::ranges::all_of(packets, is_no_larger));
    }
  }
}

TEST_CASE("libpcap's rings share one budget, and have slots for what their interfaces hand over") {
  for (const std::size_t ports : {1U, 8U, 48U, 100U, 1024U}) {
    const RingSize ring = RingSize::of(ports, 1500, true);
    CHECK(ports * ring.slot * ring.slots <= RingSize::budget.bytes);
    CHECK(ring.slots >= 128);
  }
  CHECK(RingSize::of(2, 1500, true).slot == 65'536);
  CHECK(RingSize::of(2, 1500, false).slot == 2048);
  CHECK(RingSize::of(2, 9000, false).slot == 16'384);
}

}  // namespace
}  // namespace triode::test

#include "triode/pcap_io/live/offload.hpp"

#include "tests/support/check.hpp"
#include "tests/support/packets.hpp"

namespace triode::test {
namespace {

using Segmentation = VirtioHeader::Segmentation;

// With twelve bytes of options, as Linux sends it.
Octets tcp(std::size_t payload, const Octets& addresses, Sum sum) {
  Octets segment(32 + payload);
  segment[12] = 0x80;
  return with_checksum(segment, 16, addresses, 6, sum);
}

Octets tcp_over_ipv4(std::size_t payload, Sum sum, const Octets& tags = {}) {
  return ethernet(1, 2, 0x0800, ipv4(1, 2, 6, tcp(payload, joined({ip_of(1), ip_of(2)}), sum)),
                  tags);
}

std::optional<VirtioHeader> plan(const Octets& frame) {
  FramePool pool;
  return plan_offload(pool.frame(frame), 1500);
}

TEST_CASE("only an unfinished checksum is left to the kernel") {
  for (const Sum sum : {Sum::right, Sum::wrong, Sum::none}) {
    CHECK_FALSE(present(plan(udp_frame(1, 2, counting(100), sum))).needs_checksum());
    CHECK_FALSE(present(plan(tcp_over_ipv4(100, sum))).needs_checksum());
  }
  const VirtioHeader udp = present(plan(udp_frame(1, 2, counting(100), Sum::unfinished)));
  CHECK(udp.needs_checksum());
  CHECK(udp.checksum_start == 34);
  CHECK(udp.checksum_offset == 6);
  CHECK(udp.segmentation == Segmentation::none);
}

TEST_CASE("merged TCP is cut to the MTU, behind any tags") {
  CHECK(present(plan(tcp_over_ipv4(1448, Sum::unfinished, vlan_tag(5)))).segmentation ==
        Segmentation::none);
  const VirtioHeader header = present(plan(tcp_over_ipv4(1449, Sum::unfinished, vlan_tag(5))));
  CHECK(header.segmentation == Segmentation::tcp_ipv4);
  CHECK(header.segment_size == 1448);
  CHECK(header.headers_size == 70);
  CHECK(header.checksum_start == 38);
  CHECK(header.checksum_offset == 16);
}

TEST_CASE("so is TCP over IPv6, behind an extension header") {
  const Octets addresses = counting(32);
  const Octets rest = joined({{6, 0}, Octets(6), tcp(5000, addresses, Sum::unfinished)});
  const Octets packet =
      joined({{0x60, 0, 0, 0}, big_endian(rest.size(), 2), {60, 64}, addresses, rest});
  const VirtioHeader header = present(plan(ethernet(1, 2, 0x86DD, packet)));
  CHECK(header.segmentation == Segmentation::tcp_ipv6);
  CHECK(header.checksum_start == 62);
  CHECK(header.segment_size == 1420);
}

TEST_CASE("any other large frame cannot be sent") {
  CHECK_FALSE(plan(udp_frame(1, 2, counting(1473), Sum::unfinished)));
  CHECK_FALSE(plan(tcp_over_ipv4(5000, Sum::wrong)));
  CHECK_FALSE(plan(ethernet(1, 2, 0x88B5, counting(1501))));
  CHECK(plan(ethernet(1, 2, 0x88B5, counting(1500))));
}

TEST_CASE("a frame cut anywhere never points the kernel past its end") {
  const Octets whole = tcp_over_ipv4(0, Sum::unfinished);
  for (Octets frame = whole; !frame.empty(); frame.pop_back()) {
    const VirtioHeader header = present(plan(frame));
    CHECK(header.needs_checksum() == (frame == whole));
    CHECK(header.headers_size <= frame.size());
  }
}

}  // namespace
}  // namespace triode::test

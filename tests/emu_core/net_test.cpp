#include <rapidcheck.h>

#include "tests/support/check.hpp"
#include "tests/support/packets.hpp"
#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/net/datagram.hpp"
#include "triode/emu_core/net/segments.hpp"

namespace triode::test {
namespace {

std::size_t up_to(std::size_t max) {
  return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, max + 1));
}

TEST_CASE("a frame reads and sums as one run of bytes, wherever its parts divide") {
  CHECK(rc::check([] {
    const Octets bytes =
        *rc::gen::container<Octets>(up_to(200), rc::gen::arbitrary<std::uint8_t>());
    const Bytes all{bytes};
    const std::size_t headers = up_to(all.size());
    const std::size_t trailer = up_to(std::min(all.size() - headers, Frame::max_trailer));
    FramePool pool;
    const Frame frame = pool.frame(
        all.first(headers), pool.payload(all.subspan(headers, all.size() - headers - trailer)),
        all.last(trailer));
    const std::size_t offset = up_to(all.size());
    const Bytes wanted = all.subspan(offset, up_to(all.size() - offset));
    RC_ASSERT(frame.copy().to_vector() == bytes);
    RC_ASSERT(std::ranges::equal(frame.slice(offset, wanted.size()).bytes(), wanted));
    RC_ASSERT(frame.add_to({}, offset, wanted.size()).sum() == ones_complement_sum(wanted));
    RC_ASSERT_THROWS_AS(std::ignore = frame.slice(offset, all.size() - offset + 1),
                        std::out_of_range);
  }));
}

TEST_CASE("copies share a payload, which is reused only after the last has gone") {
  FramePool pool;
  std::optional<Frame> original = pool.frame(counting(1000));
  const std::uint8_t* memory = original->payload().bytes().data();
  std::optional<Frame> copy = original->copy();
  CHECK(copy->payload().bytes().data() == memory);
  original.reset();
  CHECK(pool.payload(1000).bytes().data() != memory);
  copy.reset();
  CHECK(pool.payload(1000).bytes().data() == memory);
}

TEST_CASE("a payload may be only a length, and a frame has a largest size") {
  FramePool pool;
  const Frame frame = pool.frame(Octets{1}, Payload::length_only(3), Octets{2});
  CHECK(frame.to_vector() == Octets{1, 0, 0, 0, 2});
  CHECK(frame.slice(2, 2).is_length_only());
  CHECK_THROWS_AS(pool.frame(Octets{1}, Payload::length_only(max_frame_size)), std::length_error);
}

TEST_CASE("the checksum gives the example of RFC 1071") {
  CHECK(Checksum{}.add(Octets{0x00, 0x01, 0xF2, 0x03, 0xF4, 0xF5, 0xF6, 0xF7}).sum() == 0xDDF2);
}

TEST_CASE("views see through two tags") {
  const Octets plain = udp_frame(1, 2, counting(5));
  const Octets frame = ethernet(1, 2, 0x0800, {plain.begin() + 14, plain.end()},
                                joined({vlan_tag(0xA064, 0x88A8), vlan_tag(7)}));
  const DatagramView view = present(DatagramView::parse(frame));
  CHECK(view.ethernet.tags().id(0) == VlanId{100});
  CHECK(view.ethernet.tags().priority(0) == 5);
  CHECK(view.ethernet.tags().id(1) == VlanId{7});
  CHECK(to_string(view.ip.destination()) == "10.0.0.2");
  CHECK(view.ip.header_is_intact());
  CHECK(view.udp.destination_port() == 12'000);
  CHECK(std::ranges::equal(view.udp.payload(), counting(5)));
}

TEST_CASE("a view refuses a header that is cut short or contradicts itself") {
  const Octets good = udp_frame(1, 2, counting(5));
  for (Octets frame = good; !frame.empty(); frame.pop_back()) {
    CHECK(DatagramView::parse(frame).has_value() == (frame.size() >= udp_payload_offset));
  }
  // The IP version, header sizes too small and too large, a fragment, the protocol, the UDP length.
  for (const auto& [offset, value] : {std::array<std::uint8_t, 2>{14, 0x65},
                                      {14, 0x44},
                                      {14, 0x4F},
                                      {20, 0x20},
                                      {23, 6},
                                      {39, 12}}) {
    Octets frame = good;
    frame[offset] = value;
    CHECK_FALSE(DatagramView::parse(frame));
  }
}

TEST_CASE("datagrams that we make or cut are the ones that the RFCs describe") {
  FramePool pool;
  const auto host = [](std::uint8_t number) {
    const Ipv4Address ip{{10, 0, 0, number}};
    return Endpoint{.mac = MacAddress::derived_from(ip), .ip = ip, .udp_port = 12'000};
  };
  const Frame frame = make_datagram(pool, {.from = host(1), .to = host(2)}, Octets{9},
                                    pool.payload(counting(500)), Octets{8, 7});
  Octets bytes = frame.to_vector();
  const Octets payload = joined({{9}, counting(500), {8, 7}});
  CHECK(bytes == udp_frame(1, 2, payload, Sum::unfinished));
  CHECK(
      Segments(pool, frame.copy(), present(TransportHeader::find(frame)), 34).take().to_vector() ==
      udp_frame(1, 2, joined({{9}, counting(33)}), Sum::unfinished));
  finish_checksum(bytes);
  CHECK(bytes == udp_frame(1, 2, payload));
}

TEST_CASE("datagrams that are cut, or advanced in place, have rising ids and correct headers") {
  FramePool pool;
  Octets merged = udp_frame(1, 2, counting(250), Sum::unfinished);
  constexpr std::size_t id_offset = 18;
  std::ranges::copy(big_endian(0xFFFE, 2), merged.begin() + id_offset);
  const Frame frame = pool.frame(merged);
  Segments datagrams{pool, frame.copy(), present(TransportHeader::find(frame)), 60};
  CHECK(datagrams.count() == 5);
  CHECK(datagrams.bytes() == 250 + (5 * udp_payload_offset));

  Frame datagram = datagrams.take();
  for (std::size_t i = 0; i < 5; ++i) {
    Octets bytes = datagram.to_vector();
    CHECK(number_at(bytes, id_offset, 2) == ((0xFFFE + i) & 0xFFFFU));
    CHECK(ones_complement_sum(Bytes{bytes}.subspan(14, 20)) == 0xFFFF);
    const Octets whole = counting(std::min<std::size_t>(250, 60 * (i + 1)));
    const Octets expected = udp_frame(
        1, 2, {whole.begin() + static_cast<std::ptrdiff_t>(60 * i), whole.end()}, Sum::unfinished);
    for (const std::size_t own : {id_offset, id_offset + 1, id_offset + 6, id_offset + 7})
      bytes[own] = expected[own];
    CHECK(bytes == expected);

    CHECK(datagrams.next_is_like_last() == (i < 3));
    if (i == 1) {
      datagrams.advance(datagram);
    } else if (i < 4) {
      datagram = datagrams.take();
    }
  }
  CHECK(datagrams.empty());
}

TEST_CASE("addresses are parsed strictly") {
  CHECK(MacAddress::parse("02-00-0A-00-00-fe") ==
        MacAddress::derived_from(Ipv4Address::parse("10.0.0.254")));
  for (const char* text :
       {"", "02:00:00:00:00", "02:00:00:00:00:fg", "2:0:0:0:0:1", "02.00.00.00.00.01"}) {
    CHECK_THROWS_AS(MacAddress::parse(text), InputError);
  }
  for (const char* text : {"", "10.0.0", "10.0.0.256", "10.0.0.1/24", "010.0.0.1"})
    CHECK_THROWS_AS(Ipv4Address::parse(text), InputError);
}

}  // namespace
}  // namespace triode::test

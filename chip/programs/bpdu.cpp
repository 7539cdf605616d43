#include "triode/chip/programs/bpdu.hpp"

namespace triode {
namespace {

// Offsets count from the LLC header, which follows Ethernet's length.
namespace in_bpdu {
constexpr std::array<std::uint8_t, 5> llc_and_protocol{0x42, 0x42, 0x03, 0x00, 0x00};
constexpr Field<std::uint8_t> type{6};
constexpr Field<std::uint8_t> flags{7};
constexpr Field<std::uint64_t> root{8};
constexpr Field<std::uint32_t> cost{16};
constexpr Field<std::uint64_t> bridge{20};
constexpr Field<std::uint16_t> port{28};
constexpr Field<std::uint16_t> message_age{30};
constexpr Field<std::uint16_t> max_age{32};
constexpr Field<std::uint16_t> hello_time{34};
constexpr Field<std::uint16_t> forward_delay{36};

constexpr std::uint8_t configuration = 0x00;
constexpr std::uint8_t notice = 0x80;
constexpr std::uint16_t notice_size = 7;
constexpr std::uint16_t configuration_size = 38;
constexpr std::uint8_t topology_change = 0x01;
constexpr std::uint8_t acknowledgement = 0x80;
}  // namespace in_bpdu

constexpr Field<std::uint16_t> llc_length{12};
constexpr std::size_t min_ethernet_frame = 60;

}  // namespace

std::optional<Bpdu> Bpdu::parse(const EthernetView& frame) {
  const Bytes body = frame.payload();
  if (body.size() < in_bpdu::notice_size ||
      !std::ranges::equal(body.first(5), in_bpdu::llc_and_protocol))
    return std::nullopt;
  if (in_bpdu::type.get(body) == in_bpdu::notice) return Bpdu{.is_notice = true};
  if (in_bpdu::type.get(body) != in_bpdu::configuration ||
      body.size() < in_bpdu::configuration_size)
    return std::nullopt;
  const auto ticks = [&](Field<std::uint16_t> field) { return Ticks{field.get(body)}; };
  const Bpdu bpdu{
      .offer = {in_bpdu::root.get(body), in_bpdu::cost.get(body), in_bpdu::bridge.get(body),
                in_bpdu::port.get(body)},
      .message_age = ticks(in_bpdu::message_age),
      .timers = {ticks(in_bpdu::max_age), ticks(in_bpdu::hello_time),
                 ticks(in_bpdu::forward_delay)},
      .topology_change = (in_bpdu::flags.get(body) & in_bpdu::topology_change) != 0,
      .acknowledges_notice = (in_bpdu::flags.get(body) & in_bpdu::acknowledgement) != 0};
  return bpdu.message_age < bpdu.timers.max_age ? std::optional{bpdu} : std::nullopt;
}

std::vector<std::uint8_t> Bpdu::frame(MacAddress source) const {
  std::vector<std::uint8_t> bytes(min_ethernet_frame);
  EthernetView::destination_field.set(bytes, stp_group);
  EthernetView::source_field.set(bytes, source);
  llc_length.set(bytes, is_notice ? in_bpdu::notice_size : in_bpdu::configuration_size);
  const MutableBytes body = MutableBytes{bytes}.subspan(EthernetView::untagged_size);
  std::ranges::copy(in_bpdu::llc_and_protocol, body.begin());
  in_bpdu::type.set(body, is_notice ? in_bpdu::notice : in_bpdu::configuration);
  if (is_notice) return bytes;
  in_bpdu::flags.set(
      body, static_cast<std::uint8_t>((topology_change ? in_bpdu::topology_change : 0) |
                                      (acknowledges_notice ? in_bpdu::acknowledgement : 0)));
  in_bpdu::root.set(body, offer.root);
  in_bpdu::cost.set(body, offer.cost);
  in_bpdu::bridge.set(body, offer.bridge);
  in_bpdu::port.set(body, offer.port);
  in_bpdu::message_age.set(body, message_age.count());
  in_bpdu::max_age.set(body, timers.max_age.count());
  in_bpdu::hello_time.set(body, timers.hello_time.count());
  in_bpdu::forward_delay.set(body, timers.forward_delay.count());
  return bytes;
}

}  // namespace triode

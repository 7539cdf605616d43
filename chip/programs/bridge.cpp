#include "triode/chip/programs/bridge.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "triode/chip/programs/flap_detector.hpp"
#include "triode/chip/programs/spanning_tree.hpp"

namespace triode {
namespace {

constexpr std::size_t ageing_threads = 4;

// 802.1D keeps 01:80:c2:00:00:0x on one link. As a Linux bridge with no spanning tree does, we
// let :00 through, so that other bridges can still find loops.
bool is_link_local(MacAddress address) {
  constexpr std::array<std::uint8_t, 5> prefix{0x01, 0x80, 0xC2, 0x00, 0x00};
  const std::uint8_t last = address.octets.back();
  return last >= 0x01 && last <= 0x0F && std::ranges::equal(Bytes{address.octets}.first(5), prefix);
}

constexpr Field<std::uint16_t> tag_type{EthernetView::tags_offset};
constexpr Field<std::uint16_t> tag_control{EthernetView::tags_offset + 2};
constexpr std::uint16_t vlan_id_bits = 0x0FFF;

// As for a Linux bridge, an 802.1ad tag is part of the payload.
bool has_customer_tag(Bytes frame) {
  return frame.size() >= EthernetView::untagged_size + VlanTags::tag_size &&
         EtherType{tag_type.get(frame)} == EtherType::vlan;
}

bool begins_with_customer_tag(const VlanTags& tags) {
  return tags.count() > 0 &&
         EtherType{Field<std::uint16_t>{0}.get(tags.bytes())} == EtherType::vlan;
}

// A tag that is there already keeps its priority.
void set_tag(PacketThread& thread, std::uint16_t vlan) {
  constexpr std::array<std::uint8_t, VlanTags::tag_size> blank_tag{0x81, 0, 0, 0};
  if (!has_customer_tag(thread.head())) thread.grow(EthernetView::tags_offset, blank_tag);
  const std::uint16_t control = tag_control.get(thread.head());
  if ((control & vlan_id_bits) != vlan) tag_control.set(thread.edit_head(), control | vlan);
}

void remove_tag(PacketThread& thread) {
  if (has_customer_tag(thread.head())) thread.shrink(EthernetView::tags_offset, VlanTags::tag_size);
}

std::array<std::uint16_t, VlanTags::max_tags> ids_in(const VlanTags& tags) {
  return {static_cast<std::uint16_t>(tags.id(0).value()),
          static_cast<std::uint16_t>(tags.id(1).value())};
}

}  // namespace

Bridge::Bridge(Chip& chip, const BridgeSettings& settings)
    : chip_{chip},
      settings_{settings},
      address_{chip.address()},
      is_routed_{!settings.routes.empty()},
      chooses_ports_{!settings.blocked_ports.empty() || settings.stp || settings.filters_vlans},
      stations_{chip.hash_table<Station, Port>(
          "bridge.stations", is_routed_ ? settings.routes.size() : settings.stations)},
      flaps_{std::make_unique<FlapDetector>()} {
  for (const Port port : settings.blocked_ports) is_blocked_.set(port.value());
  chip.allow_writes(stations_,
                    [this](const Station& station, Port /*port*/) { require_findable(station); });
  if (is_routed_) {
    chip.control([&](Thread& thread) {
      for (const auto& [mac, port] : settings.routes)
        thread.insert(stations_, station_of(mac, {}), port);
    });
    return;
  }
  chip.sweep(stations_, {.period = settings.ageing, .threads = ageing_threads},
             [this](Thread& thread, std::size_t slot) { thread.age(stations_, slot); });
  chip.on_link_change([this](Thread& thread, Port port, bool is_up) {
    is_link_down_[port.value()] = !is_up;
    forget_stations_at(thread, port);
  });
  if (settings.stp) {
    tree_ = std::make_unique<SpanningTree>(chip, settings_, *settings.stp,
                                           [this](Thread& thread) { thread.clear(stations_); });
  }
}

Bridge::~Bridge() = default;

void Bridge::require_findable(const Station& station) const {
  if (is_routed_ && station.vlans != Vlans{})
    throw std::invalid_argument{"this bridge has routes, which hold for all VLANs; name none"};
  if (!is_routed_ && settings_.filters_vlans && (station.vlans[0] == 0 || station.vlans[1] != 0))
    throw std::invalid_argument{"this bridge has VLANs, so give the key as \"MAC vlan ID\""};
}

void Bridge::forget_stations_at(Thread& thread, Port port) const {
  thread.scan(stations_, [&](std::size_t slot) {
    const auto entry = thread.entry_at(stations_, slot);
    if (entry && entry->value == port) thread.erase(stations_, entry->key);
  });
}

std::string Bridge::Station::describe() const {
  std::string text = triode::to_string(mac);
  for (const std::uint16_t vlan : vlans) {
    if (vlan != 0) text += " vlan " + std::to_string(vlan);
  }
  return text;
}

Bridge::Station Bridge::Station::parse(std::string_view text) {
  constexpr std::string_view word = " vlan ";
  const auto take = [&] {
    const std::string_view part = text.substr(0, text.find(word));
    text.remove_prefix(std::min(part.size() + word.size(), text.size()));
    return part;
  };
  Station station{.mac = MacAddress::parse(take()), .vlans = {}};
  for (std::uint16_t& vlan : station.vlans)
    vlan = text.empty() ? 0 : Options::parse<std::uint16_t>(take());
  if (!text.empty() || std::ranges::max(station.vlans) > PortVlans::max_id)
    throw std::invalid_argument{"give a MAC address, and for each tag `vlan` and an id up to 4094"};
  return station;
}

// This peeks, so that only frames from a station keep its entry alive. Otherwise a station that has
// left would never be forgotten.
std::optional<Port> Bridge::port_of(Thread& thread, MacAddress mac, const VlanTags& tags) const {
  Vlans vlans = ids_in(tags);
  if (settings_.filters_vlans)
    vlans = {vlans[0] != 0 ? vlans[0] : settings_.usual_port.vlans.native.value_or(0), 0};
  return thread.peek(stations_, station_of(mac, vlans));
}

std::optional<Bridge::Vlans> Bridge::vlans_of(const EthernetView& frame, Port port) const {
  if (!settings_.filters_vlans) return ids_in(frame.tags());
  const PortVlans& own = settings_.of(port).vlans;
  const VlanTags tags = frame.tags();
  const std::uint16_t tagged = begins_with_customer_tag(tags) ? ids_in(tags)[0] : 0;
  const std::uint16_t vlan = tagged != 0 ? tagged : own.native.value_or(0);
  return vlan != 0 && own.carries(vlan) ? std::optional{Vlans{vlan, 0}} : std::nullopt;
}

std::optional<DropReason> Bridge::refusal_of(PacketThread& thread,
                                             const EthernetView& frame) const {
  const bool is_payload = settings_.filters_vlans && frame.tags().count() > 0 &&
                          !begins_with_customer_tag(frame.tags());
  if (is_payload || !vlans_of(frame, thread.port())) return DropReason{"wrong_vlan"};
  if (tree_ && tree_->state_of(thread, thread.port()) != SpanningTree::State::forwarding)
    return DropReason{"blocked_port"};
  return std::nullopt;
}

VlanTags Bridge::tags_of(const EthernetView& frame, Port port) const {
  if (!settings_.filters_vlans || ids_in(frame.tags())[0] != 0) return frame.tags();
  std::array<std::uint8_t, VlanTags::tag_size> tag{0x81};
  Field<std::uint16_t>{2}.set(tag, settings_.of(port).vlans.native.value_or(0));
  return VlanTags::parse(tag);
}

void Bridge::emit(Thread& thread, Destination destination, const VlanTags& tags,
                  const std::function<Frame(const VlanTags&)>& make_frame) const {
  const std::uint16_t vlan = ids_in(tags)[0];
  const auto emit_by = [&](Port port) {
    const bool loses_tag = settings_.filters_vlans && vlan != 0 && !wants_tag(port, vlan);
    thread.emit(
        port,
        make_frame(loses_tag ? VlanTags::parse(tags.bytes().subspan(VlanTags::tag_size)) : tags));
  };
  if (!destination.is_flood()) {
    emit_by(destination.port());
    return;
  }
  for (const Port port : chip_.ports()) {
    if (port != destination.port() && may_leave_by(thread, port, vlan)) emit_by(port);
  }
}

void Bridge::learn(PacketThread& thread, const Station& station) {
  Port before;
  thread.update(stations_, station,
                [&](Port& port) { before = std::exchange(port, thread.port()); });
  if (before == thread.port() || before == Port{} || !flaps_->on_move(station.mac, thread.now()))
    return;
  thread.warn(fmt::format(
      "station {} keeps moving between ports {} and {}, so a loop most likely joins them; {}",
      station.describe(), before.value(), thread.port().value(),
      tree_ ? "check that the other bridges in it pass or speak STP"
            : "set bridge.stp = true on its switches, or cut it"));
}

bool Bridge::may_leave_by(Thread& thread, Port port, std::uint16_t vlan) const {
  return (!settings_.filters_vlans || settings_.of(port).vlans.carries(vlan)) &&
         (!tree_ || tree_->state_of(thread, port) == SpanningTree::State::forwarding);
}

// A frame that loses its tag may show an inner one, so the ports that want a tag are served first.
Verdict Bridge::flood(PacketThread& thread, std::uint16_t vlan) const {
  if (!chooses_ports_) return flood_except(thread.port());
  if (is_blocked_[thread.port().value()]) return drop("blocked_port");
  std::vector<Port> ports = chip_.ports();
  std::erase_if(ports, [&](Port port) {
    return port == thread.port() || is_blocked_[port.value()] || !may_leave_by(thread, port, vlan);
  });
  if (ports.empty()) return drop("no_such_port");
  const auto untagged =
      std::ranges::partition(ports, [&](Port port) { return wants_tag(port, vlan); });
  if (untagged.begin() != ports.begin()) set_tag(thread, vlan);
  for (auto port = ports.begin();; ++port) {
    if (port == untagged.begin() && settings_.filters_vlans) remove_tag(thread);
    if (std::next(port) == ports.end()) return forward(*port);
    thread.emit(*port, thread.copy());
  }
}

Verdict Bridge::send_by(PacketThread& thread, Port port, std::uint16_t vlan) const {
  if (port == thread.port() && !settings_.hairpin) return drop("same_port");
  if (!chooses_ports_) return forward(port);
  if (!may_leave_by(thread, port, vlan)) return drop("blocked_port");
  if (settings_.filters_vlans) wants_tag(port, vlan) ? set_tag(thread, vlan) : remove_tag(thread);
  return forward(port);
}

// With no address to answer for, and no ports to choose or tags to change, the Ethernet header
// alone decides. A second packet with the same one would teach the bridge nothing.
Verdict Bridge::on_burst(PacketThread& thread) {
  const Verdict verdict = on_packet(thread);
  if (address_ || chooses_ports_) return verdict;
  return thread.for_burst(Alike::ethernet, [verdict] { return verdict; });
}

Verdict Bridge::on_packet(PacketThread& thread) {
  using State = SpanningTree::State;
  const auto ethernet = EthernetView::parse(thread.head());
  if (!ethernet) return drop("runt");
  if (ethernet->source().is_multicast()) return drop("bad_source");
  const MacAddress destination = ethernet->destination();
  if (tree_ && destination == stp_group) return tree_->on_bpdu(thread, *ethernet);
  const auto vlans = vlans_of(*ethernet, thread.port());
  if (!vlans) return drop("wrong_vlan");

  const State state = tree_ ? tree_->state_of(thread, thread.port()) : State::forwarding;
  if (!is_routed_ && !is_link_down_[thread.port().value()] && state >= State::learning)
    learn(thread, station_of(ethernet->source(), *vlans));
  if (state != State::forwarding) return drop("blocked_port");

  if (address_) {
    if (const auto verdict = respond(thread, *ethernet, *address_)) return *verdict;
  }
  if (is_link_local(destination)) return drop("link_local");
  const auto port = destination.is_multicast()
                        ? std::nullopt
                        : thread.peek(stations_, station_of(destination, *vlans));
  return port ? send_by(thread, *port, vlans->front()) : flood(thread, vlans->front());
}

}  // namespace triode

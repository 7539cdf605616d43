#include "triode/chip/programs/bridge.hpp"

#include <algorithm>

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

}  // namespace

Bridge::Bridge(Chip& chip, const BridgeSettings& settings)
    : address_{chip.address()},
      is_routed_{!settings.routes.empty()},
      hairpin_{settings.hairpin},
      stations_{chip.hash_table<Station, Port>(
          "bridge.stations", is_routed_ ? settings.routes.size() : settings.stations)} {
  if (!settings.blocked_ports.empty()) {
    std::erase_if(unblocked_ports_.emplace(chip.ports()),
                  [&](Port port) { return std::ranges::count(settings.blocked_ports, port) > 0; });
  }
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

Bridge::Station Bridge::station_of(MacAddress mac, const VlanTags& tags) const {
  if (is_routed_) return {.mac = mac, .vlans = {}};
  return {.mac = mac,
          .vlans = {static_cast<std::uint16_t>(tags.id(0).value()),
                    static_cast<std::uint16_t>(tags.id(1).value())}};
}

// This peeks, so that only frames from a station keep its entry alive. Otherwise a station that has
// left would never be forgotten.
std::optional<Port> Bridge::port_of(Thread& thread, MacAddress mac, const VlanTags& tags) const {
  return thread.peek(stations_, station_of(mac, tags));
}

Verdict Bridge::flood(PacketThread& thread) const {
  if (!unblocked_ports_) return flood_except(thread.port());
  if (std::ranges::count(*unblocked_ports_, thread.port()) == 0) return drop("blocked_port");
  std::optional<Port> last;
  for (const Port port : *unblocked_ports_) {
    if (port == thread.port()) continue;
    if (last) thread.emit(*last, thread.copy());
    last = port;
  }
  return last ? forward(*last) : drop("no_such_port");
}

Verdict Bridge::on_packet(PacketThread& thread) {
  const auto ethernet = EthernetView::parse(thread.head());
  if (!ethernet) return drop("runt");
  if (ethernet->source().is_multicast()) return drop("bad_source");

  if (!is_routed_ && !is_link_down_[thread.port().value()]) {
    thread.insert(stations_, station_of(ethernet->source(), ethernet->tags()), thread.port());
  }

  if (address_) {
    if (const auto verdict = respond(thread, *ethernet, *address_)) return *verdict;
  }
  const MacAddress destination = ethernet->destination();
  if (is_link_local(destination)) return drop("link_local");
  if (destination.is_multicast()) return flood(thread);
  const auto port = port_of(thread, destination, ethernet->tags());
  if (!port) return flood(thread);
  return *port == thread.port() && !hairpin_ ? drop("same_port") : forward(*port);
}

}  // namespace triode

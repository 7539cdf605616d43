// Public header. bridge: a learning Ethernet switch.
//
// Every port carries every VLAN, tags pass unchanged, and each VLAN learns on its own. Timer
// threads forget a station that has sent nothing for between one and two ageing times, and a port's
// stations are forgotten when its link goes down. If the switch has an address, it answers ARP and
// ping. A program can hold a Bridge, and pass it the packets that it has no other use for.
//
// In a network with cycles, give every bridge routes and block the ports outside one spanning tree.
#pragma once

#include <bitset>
#include <optional>
#include <vector>

#include "triode/chip/core/chip.hpp"
#include "triode/chip/programs/responder.hpp"

namespace triode {

class Bridge final : public Program {
 public:
  // Takes its settings from the config's [bridge] and [[route]].
  explicit Bridge(Chip& chip) : Bridge{chip, chip.bridge_settings()} {}
  Bridge(Chip& chip, const BridgeSettings& settings);

  Verdict on_packet(PacketThread& thread) override;

  [[nodiscard]] bool is_routed() const { return is_routed_; }
  // Where a frame for the station would leave, if that is known. One XTXN.
  std::optional<Port> port_of(Thread& thread, MacAddress mac, const VlanTags& tags) const;

 private:
  struct Station {
    MacAddress mac;
    std::array<std::uint16_t, VlanTags::max_tags> vlans;
    [[nodiscard]] std::string describe() const;
    friend std::string to_string(const Station& station) { return station.describe(); }
  };

  [[nodiscard]] Station station_of(MacAddress mac, const VlanTags& tags) const;
  Verdict flood(PacketThread& thread) const;
  void forget_stations_at(Thread& thread, Port port) const;

  std::optional<SwitchAddress> address_;
  bool is_routed_;
  bool hairpin_;
  std::optional<std::vector<Port>> unblocked_ports_;  // if any is blocked
  // Frames that were on their way when a link went down must not bring its stations back.
  std::bitset<max_ports + 1> is_link_down_;
  HashTable<Station, Port> stations_;
};

}  // namespace triode

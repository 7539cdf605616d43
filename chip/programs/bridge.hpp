// Public header. bridge: a learning Ethernet switch.
//
// Each VLAN learns on its own. Unless ports are given VLANs, every port carries all of them and
// tags pass unchanged. Timer threads forget a station that has sent nothing for between one and two
// ageing times, and a port's stations are forgotten when its link goes down. If the switch has an
// address, it answers ARP and ping. A program can hold a Bridge, and pass it the packets that it
// has no other use for.
//
// A network with cycles needs the Spanning Tree Protocol, or else routes and blocked ports.
#pragma once

#include <bitset>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "triode/chip/core/chip.hpp"
#include "triode/chip/programs/responder.hpp"

namespace triode {

class FlapDetector;
class SpanningTree;

class Bridge final : public Program {
 public:
  // Takes its settings from the config's [bridge], [[route]] and [[port]].
  explicit Bridge(Chip& chip) : Bridge{chip, chip.bridge_settings()} {}
  Bridge(Chip& chip, const BridgeSettings& settings);
  ~Bridge() override;

  Verdict on_packet(PacketThread& thread) override;
  // The same, but it also takes the packets that follow with the same Ethernet header, if it can.
  // So it is only for a program that would pass those on to it unseen.
  Verdict on_burst(PacketThread& thread);

  [[nodiscard]] bool is_routed() const { return is_routed_; }
  // Where a frame for the station would leave, if that is known. One XTXN.
  std::optional<Port> port_of(Thread& thread, MacAddress mac, const VlanTags& tags) const;

  // The rest is for a program that takes packets for the switch itself, and sends frames of its
  // own. They matter only if the spanning tree or VLANs close some ways.
  [[nodiscard]] bool closes_ways() const { return tree_ || settings_.filters_vlans; }
  // Why the packet may not come in, if it may not.
  std::optional<DropReason> refusal_of(PacketThread& thread, const EthernetView& frame) const;
  // The frame's tags, of which the first names its VLAN even if that is the port's native one.
  [[nodiscard]] VlanTags tags_of(const EthernetView& frame, Port port) const;
  // Emits, by each of these ports that the VLAN may leave by, a frame with the tags that it takes.
  void emit(Thread& thread, Destination destination, const VlanTags& tags,
            const std::function<Frame(const VlanTags&)>& make_frame) const;

 private:
  using Vlans = std::array<std::uint16_t, VlanTags::max_tags>;

  struct Station {
    static Station parse(std::string_view text);
    [[nodiscard]] std::string describe() const;
    friend std::string to_string(const Station& station) { return station.describe(); }

    MacAddress mac;
    Vlans vlans;
  };

  [[nodiscard]] Station station_of(MacAddress mac, const Vlans& vlans) const {
    return {.mac = mac, .vlans = is_routed_ ? Vlans{} : vlans};
  }
  // Nothing, if the port does not carry the frame's VLAN.
  [[nodiscard]] std::optional<Vlans> vlans_of(const EthernetView& frame, Port port) const;
  void learn(PacketThread& thread, const Station& station);
  bool may_leave_by(Thread& thread, Port port, std::uint16_t vlan) const;
  Verdict flood(PacketThread& thread, std::uint16_t vlan) const;
  Verdict send_by(PacketThread& thread, Port port, std::uint16_t vlan) const;
  [[nodiscard]] bool wants_tag(Port port, std::uint16_t vlan) const {
    return settings_.filters_vlans && settings_.of(port).vlans.native != vlan;
  }
  void require_findable(const Station& station) const;
  void forget_stations_at(Thread& thread, Port port) const;

  Chip& chip_;
  BridgeSettings settings_;
  std::optional<SwitchAddress> address_;
  bool is_routed_;
  bool chooses_ports_;  // for a flood, which then does not simply go to all
  // Frames that were on their way when a link went down must not bring its stations back.
  std::bitset<max_ports + 1> is_link_down_;
  std::bitset<max_ports + 1> is_blocked_;
  HashTable<Station, Port> stations_;
  std::unique_ptr<FlapDetector> flaps_;
  std::unique_ptr<SpanningTree> tree_;
};

// The stock program `bridge`.
class BridgeAlone final : public Program {
 public:
  explicit BridgeAlone(Chip& chip) : bridge_{chip} {}

  Verdict on_packet(PacketThread& thread) override { return bridge_.on_burst(thread); }

 private:
  Bridge bridge_;
};

}  // namespace triode

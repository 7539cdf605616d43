// bridge: a learning Ethernet switch.
//
// Every port carries every VLAN, tags pass unchanged, and each VLAN learns on its own. Timer
// threads forget a station that has sent nothing for between one and two ageing times.
#pragma once

#include <chrono>
#include <optional>

#include "triode/chip/chip.hpp"
#include "triode/chip/programs/responder.hpp"

namespace triode {

struct BridgeSettings {
  std::optional<SwitchAddress> address;  // answers ARP and ping, if there is one
  Duration ageing = std::chrono::seconds{300};
  std::size_t stations = 65'536;  // frames for any more are flooded
};

class Bridge final : public Program {
 public:
  Bridge(Chip& chip, const BridgeSettings& settings);

  Verdict on_packet(PacketThread& thread) override;

 private:
  struct Station {
    MacAddress mac;
    std::array<std::uint16_t, VlanTags::max_tags> vlans;
    bool operator==(const Station&) const = default;
  };

  std::optional<SwitchAddress> address_;
  HashTable<Station, Port> stations_;
};

}  // namespace triode

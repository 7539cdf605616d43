// Public header.
//
// bridge: a learning Ethernet switch.
//
// Every port carries every VLAN, tags pass unchanged, and each VLAN learns on its own. Timer
// threads forget a station that has sent nothing for between one and two ageing times. If
// the switch has an address, it answers ARP and ping. A program can hold a Bridge, and pass it the
// packets that it has no other use for.
#pragma once

#include <chrono>
#include <optional>

#include "triode/chip/chip.hpp"
#include "triode/chip/programs/responder.hpp"

namespace triode {

struct BridgeSettings {
  Duration ageing = std::chrono::seconds{300};
  std::size_t stations = 65'536;  // frames for any more are flooded
};

class Bridge final : public Program {
 public:
  explicit Bridge(Chip& chip, const BridgeSettings& settings = {});

  Verdict on_packet(PacketThread& thread) override;

 private:
  struct Station {
    MacAddress mac;
    std::array<std::uint16_t, VlanTags::max_tags> vlans;
    [[nodiscard]] std::string describe() const;
    friend std::string to_string(const Station& station) { return station.describe(); }
  };

  std::optional<SwitchAddress> address_;
  HashTable<Station, Port> stations_;
};

}  // namespace triode

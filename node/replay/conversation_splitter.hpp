// For `replay --split`: puts the two ends of each conversation in a capture on two ports.
#pragma once

#include <map>

#include "triode/emu_core/fabric/port.hpp"
#include "triode/emu_core/net/headers.hpp"

namespace triode {

// A station keeps its side, unless it sends to one on the same side. So a bridge never finds a
// frame's destination on the port that the frame came in by.
class ConversationSplitter {
 public:
  // As `wire` joins them: 1 and 2, 3 and 4, and so on.
  static Port partner_of(Port port) {
    return Port{port.value() % 2 == 1 ? port.value() + 1 : port.value() - 1};
  }

  // `first` is the capture's own port, which the first station to speak gets.
  Port port_for(Bytes frame, Port first) {
    const auto ethernet = EthernetView::parse(frame);
    if (!ethernet) return first;
    if (sides_.size() >= max_stations) sides_.clear();
    Port& side = sides_.try_emplace(ethernet->source().octets, first).first->second;
    const auto other = sides_.find(ethernet->destination().octets);
    if (other != sides_.end() && &other->second != &side && other->second == side)
      side = partner_of(side);
    return side;
  }

 private:
  static constexpr std::size_t max_stations = 1U << 20U;

  std::map<std::array<std::uint8_t, 6>, Port> sides_;
};

}  // namespace triode

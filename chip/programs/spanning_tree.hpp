// The Spanning Tree Protocol of IEEE 802.1D-1998.
//
// A packet thread only stores the BPDU that it got. One timer thread makes every decision from what
// is stored, so no two threads can disagree about the tree.
#pragma once

#include "triode/chip/core/chip.hpp"
#include "triode/chip/programs/bpdu.hpp"

namespace triode {

class SpanningTree : Pinned {
 public:
  enum class State : std::uint8_t { disabled, blocking, listening, learning, forwarding };

  // The settings must outlive it. `forget_stations` runs when the topology changes.
  SpanningTree(Chip& chip, const BridgeSettings& bridge, const StpSettings& settings,
               Task forget_stations);

  Verdict on_bpdu(PacketThread& thread, const EthernetView& frame) const;
  State state_of(Thread& thread, Port port) const {
    return thread.read(ports_, port.value()).state;
  }

 private:
  enum class Role : std::uint8_t { alternate, root, designated };

  struct PortStatus {
    [[nodiscard]] bool in_use() const { return state != State::disabled; }
    [[nodiscard]] std::string describe() const;
    friend std::string to_string(const PortStatus& status) { return status.describe(); }

    Time since;
    State state = State::disabled;
    Role role = Role::designated;
  };

  // The best that a port has heard.
  struct Heard {
    [[nodiscard]] bool in_use() const { return expires != Time{}; }

    Bpdu bpdu;
    Time expires;
    bool is_new = false;
    bool has_notice = false;
  };

  struct Tree {
    [[nodiscard]] std::string describe() const;
    friend std::string to_string(const Tree& tree) { return tree.describe(); }

    BridgeId root = 0;
    std::uint32_t cost = 0;
    Port root_port;  // none at the root
    Time next_hello;
    Time changing_until;  // at the root
    Time next_forgetting;
    Time next_notice = Time::max();  // until the root has acknowledged a change
  };

  // What one tick has found out.
  struct Tick {
    Time now;
    Tree tree;
    Bpdu bpdu;  // for the designated ports, but for the port's own id
    bool sends = false;
    bool has_changed = false;
  };

  void on_tick(Thread& thread);
  Tick choose_root(Thread& thread);
  void update_port(Thread& thread, Port port, Tick& tick);
  void spread_change(Thread& thread, Tick& tick);
  [[nodiscard]] std::uint16_t id_of(Port port) const;

  const BridgeSettings& bridge_;
  MacAddress mac_;
  BridgeId id_;
  Bpdu::Timers own_timers_;
  Task forget_stations_;
  SharedArray<PortStatus> ports_;
  SharedArray<Heard> heard_;
  SharedArray<Tree> tree_;
  Chip& chip_;
};

}  // namespace triode

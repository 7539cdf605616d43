// A scenario's switches, servers and hosts, cabled together in one process.
#pragma once

#include "triode/experiments/scenario/roles.hpp"
#include "triode/experiments/sim/simulated_host.hpp"
#include "triode/node/switch/switch_node.hpp"
#include "triode/photonics/fibre/site.hpp"

namespace triode {

class VirtualFabric : Pinned {
 public:
  VirtualFabric(Clock& clock, FramePool& frames, const Scenario& scenario, const Roles& roles,
                Timing timing);

  [[nodiscard]] SimulatedHost& host(NodeId node) { return hosts_.at(node); }
  [[nodiscard]] std::map<NodeId, SwitchNode>& nodes() { return nodes_; }

  [[nodiscard]] const std::deque<photonics::EmulatedSite>& sites() const { return sites_; }

 private:
  // Hands what leaves one switch's link straight to the next switch.
  class DirectLink final : public PortDevice {
   public:
    DirectLink(EmulatedPort& far_end, Port port) : far_end_{far_end}, port_{port} {}
    Refused send(Frame frame) override;
    void flush() override;

   private:
    EmulatedPort& far_end_;
    Port port_;
    bool has_sent_ = false;  // since the last flush
  };

  // What each port of each switch leads to.
  using FarEnds = std::map<std::pair<NodeId, Port>, PortDevice*>;

  void install_sites(Clock& clock, FramePool& frames, const Scenario& scenario, FarEnds& far_ends);

  std::deque<SwitchConfig> configs_;
  std::deque<photonics::EmulatedSite> sites_;
  std::deque<DirectLink> direct_links_;
  std::map<NodeId, SimulatedHost> hosts_;
  std::map<NodeId, SwitchNode> nodes_;
};

}  // namespace triode

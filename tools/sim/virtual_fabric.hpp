#pragma once

#include <deque>
#include <map>

#include "triode/photonics/fibre/site.hpp"
#include "triode/tools/scenario/roles.hpp"
#include "triode/tools/sim/host.hpp"
#include "triode/tools/switch/appliance.hpp"

namespace triode {

// A scenario's switches, servers and hosts, cabled together in one process.
class VirtualFabric : Pinned {
 public:
  VirtualFabric(Clock& clock, FramePool& frames, const Scenario& scenario, const Roles& roles,
                Timing timing);

  [[nodiscard]] Host& host(NodeId node) { return hosts_.at(node); }
  [[nodiscard]] std::map<NodeId, Appliance>& appliances() { return appliances_; }

  [[nodiscard]] const std::deque<photonics::WorkingSite>& sites() const { return sites_; }

 private:
  // Hands what leaves one switch's link straight to the next switch.
  class Patch final : public PortDevice {
   public:
    Patch(Cable& far_end, Port port) : far_end_{far_end}, port_{port} {}
    Refused send(Frame frame) override;
    void flush() override;

   private:
    Cable& far_end_;
    Port port_;
    bool has_sent_ = false;  // since the last flush
  };

  // What each port of each switch leads to.
  using FarEnds = std::map<std::pair<NodeId, Port>, PortDevice*>;

  void install_sites(Clock& clock, FramePool& frames, const Scenario& scenario, FarEnds& far_ends);

  std::deque<SwitchConfig> configs_;
  std::deque<photonics::WorkingSite> sites_;
  std::deque<Patch> patches_;
  std::map<NodeId, Host> hosts_;
  std::map<NodeId, Appliance> appliances_;
};

}  // namespace triode

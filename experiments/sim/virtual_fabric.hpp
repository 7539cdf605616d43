// A scenario's switches, servers and hosts, cabled together in one process.
#pragma once

#include "triode/experiments/sim/simulated_host.hpp"
#include "triode/experiments/sim/simulation.hpp"
#include "triode/node/recording/recorder.hpp"
#include "triode/node/recording/trace_file.hpp"
#include "triode/photonics/fibre/site.hpp"

namespace triode {

class VirtualFabric : Pinned {
 public:
  VirtualFabric(Clock& clock, FramePool& frames, const Scenario& scenario, const Roles& roles,
                const SimulationOptions& options);

  [[nodiscard]] SimulatedHost& host(NodeId node) { return hosts_.at(node); }
  [[nodiscard]] const std::map<NodeId, SimulatedHost>& hosts() const { return hosts_; }
  [[nodiscard]] std::map<NodeId, SwitchNode>& nodes() { return nodes_; }
  // Loads the switches' programs.
  void start();
  // When the last frame that is on a link now will have crossed it.
  [[nodiscard]] std::optional<Time> last_arrival() const;
  // Puts the capture and the trace, if there are any, in the place of older files.
  void commit_files();

  [[nodiscard]] const std::deque<photonics::EmulatedSite>& sites() const { return sites_; }

 private:
  // Hands what leaves one switch's link straight to the next switch.
  class DirectLink final : public PortDevice {
   public:
    DirectLink(EmulatedPort& far_end, Port port) : far_end_{far_end}, port_{port} {}
    Refused send(Frame frame) override;
    void flush() override;
    [[nodiscard]] bool may_have_mtu() const override { return false; }

   private:
    EmulatedPort& far_end_;
    Port port_;
    bool has_sent_ = false;  // since the last flush
  };

  // What each port of each switch leads to.
  using FarEnds = std::map<std::pair<NodeId, Port>, PortDevice*>;

  SwitchNode::Observers watch(Clock& clock, const SwitchConfig& config,
                              const SimulationOptions& options);
  void install_sites(Clock& clock, FramePool& frames, const Scenario& scenario, FarEnds& far_ends);

  std::deque<SwitchConfig> configs_;
  NodeId watched_;
  std::optional<TraceFile> trace_;
  std::optional<Recorder> recorder_;
  std::deque<photonics::EmulatedSite> sites_;
  std::deque<DirectLink> direct_links_;
  std::map<NodeId, SimulatedHost> hosts_;
  std::map<NodeId, SwitchNode> nodes_;
};

}  // namespace triode

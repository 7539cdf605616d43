// The namespaces, links and switch processes of a live scenario.
#pragma once

#include "triode/experiments/lab/host_offloads.hpp"
#include "triode/experiments/scenario/roles.hpp"
#include "triode/node/switch/switch_report.hpp"
#include "triode/platform/system/process.hpp"

namespace triode {

struct LabOptions {
  std::filesystem::path triode;  // the command that switches and workers run
  std::optional<std::filesystem::path> capture;
  std::optional<std::string> node;               // the switch to record, if not the usual one
  std::optional<std::filesystem::path> sockets;  // a folder, for each switch's NAME.sock
  bool uses_libpcap = false;
  bool is_one_run = false;  // only the scenario's apps run there, and a program's fault ends it
};

// A scenario's network for real: each node in a namespace with no name, each link a veth pair, and
// `triode run` on each switch and server. It all goes with this object, or with this process, which
// needs gain_network_privilege().
class Testbed : Pinned {
 public:
  using Reports = std::map<NodeId, SwitchReport>;

  Testbed(const Scenario& scenario, const Roles& roles, const LabOptions& options,
          const SignalGuard& signals);

  [[nodiscard]] const NetworkNamespace& space_of(NodeId node) const {
    return spaces_.at(node.value());
  }
  [[nodiscard]] std::vector<Process*> switches();
  [[nodiscard]] bool has_lost_a_switch() const;
  // Takes out a switch that has ended, if there is one, and says how it did.
  struct Loss {
    NodeId node;
    std::string cause;
  };
  std::optional<Loss> take_lost_switch();
  // The options must have given a folder for the sockets.
  void apply(const ScenarioEvent& event) const;
  // Stops the switches. One that has failed is a RunError.
  Reports stop();

 private:
  void fill_arp_tables(const Scenario& scenario, const std::vector<NodeId>& with_firmware) const;
  void add_links(const Scenario& scenario, const std::vector<NodeId>& with_firmware,
                 const HostOffloads& offloads);

  const Topology& topology_;
  const SignalGuard& signals_;
  std::optional<std::filesystem::path> sockets_;
  std::vector<NetworkNamespace> spaces_;
  std::map<NodeId, Process> switches_;
};

}  // namespace triode

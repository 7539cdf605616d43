// The namespaces, links and switch processes of a live scenario.
#pragma once

#include "triode/experiments/lab/host_offloads.hpp"
#include "triode/experiments/scenario/roles.hpp"
#include "triode/node/switch/switch_report.hpp"
#include "triode/platform/system/process.hpp"

namespace triode {

struct LabOptions {
  std::filesystem::path triode;                  // the command that switches and workers run
  std::optional<std::filesystem::path> capture;  // at the first job's root
  std::optional<std::filesystem::path> sockets;  // a folder, for each switch's NAME.sock
  bool uses_libpcap = false;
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
  // Stops the switches. One that has failed is a RunError.
  Reports stop();

 private:
  void add_links(const Scenario& scenario, const std::vector<NodeId>& with_firmware,
                 const HostOffloads& offloads);

  const SignalGuard& signals_;
  std::vector<NetworkNamespace> spaces_;
  std::map<NodeId, Process> switches_;
};

}  // namespace triode

#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>

#include "triode/tools/lab/host_offloads.hpp"
#include "triode/tools/lab/process.hpp"
#include "triode/tools/report/report.hpp"
#include "triode/tools/scenario/roles.hpp"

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
  using Reports = std::map<NodeId, std::shared_ptr<const Report>>;

  Testbed(const Scenario& scenario, const Roles& roles, const LabOptions& options,
          const Interruptions& interruptions);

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
  void lay_cables(const Scenario& scenario, const std::vector<NodeId>& with_firmware,
                  const HostOffloads& offloads);

  const Interruptions& interruptions_;
  std::vector<NetworkNamespace> spaces_;
  std::map<NodeId, Process> switches_;
};

}  // namespace triode

#pragma once

#include <string>
#include <vector>

#include "triode/tools/lab/process.hpp"

namespace triode {

// Hosts at 10.0.0.1, 10.0.0.2, ..., each in a namespace of its own, and each cabled by a veth pair
// to one more namespace, where a switch can run. The process needs gain_network_privilege().
class Star {
 public:
  static constexpr const char* switch_address = "10.0.0.254";

  Star(std::size_t hosts, const Interruptions& interruptions);

  [[nodiscard]] const NetworkNamespace& centre() const { return centre_; }
  [[nodiscard]] const NetworkNamespace& host(std::size_t index) const { return hosts_.at(index); }
  // The interface at the centre that leads to a host.
  [[nodiscard]] static std::string interface_to(std::size_t index);

 private:
  NetworkNamespace centre_;
  std::vector<NetworkNamespace> hosts_;
};

}  // namespace triode

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "triode/tools/report/report.hpp"

namespace triode {

struct Attachment {
  // One of these two.
  std::optional<std::uint32_t> pid;
  std::optional<std::string> network_namespace;  // a name that `ip netns` knows, or a path

  std::string interface;  // here, for the switch
  std::string inside_name = "eth1";
  std::vector<std::string> addresses;  // each with its prefix length
  std::size_t mtu = 1500;
};

// Joins a running container to this network namespace by a veth pair, which goes when the container
// does. A failure leaves nothing behind.
Report attach(const Attachment& attachment);

}  // namespace triode

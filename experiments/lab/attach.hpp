// `triode lab attach`: connects a container to a switch's port.
#pragma once

#include "triode/platform/formats/json_fields.hpp"

namespace triode {

struct AttachOptions {
  // One of these two.
  std::optional<std::uint32_t> pid;
  std::optional<std::string> network_namespace;  // a name that `ip netns` knows, or a path

  std::string interface;  // here, for the switch
  std::string inside_name = "eth1";
  std::vector<std::string> addresses;  // each with its prefix length
  std::size_t mtu = 1500;
};

struct AttachReport {
  std::string interface, name;
  std::vector<std::string> addresses;
  TRIODE_JSON_FIELDS(interface, name, addresses)
};

// Joins a running container to this network namespace by a veth pair, which goes when the container
// does. A failure leaves nothing behind.
AttachReport attach(const AttachOptions& options);

}  // namespace triode

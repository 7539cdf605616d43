#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "triode/chip/control/request_server.hpp"
#include "triode/chip/control/sockets.hpp"
#include "triode/tools/switch/appliance.hpp"

namespace triode {

// The servers for `triode ctl` and for metrics, each only if it was asked for.
class Services : Pinned {
 public:
  // `refresh` brings the appliance's counters up to date.
  Services(EventLoop& loop, Appliance& appliance,
           const std::optional<std::filesystem::path>& control_socket,
           std::optional<std::uint16_t> metrics_port, const std::function<void()>& refresh);

 private:
  std::optional<ControlSocket> control_socket_;
  std::optional<RequestServer> control_;
  Descriptor metrics_socket_;
  std::optional<RequestServer> metrics_;
};

}  // namespace triode

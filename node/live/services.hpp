// A live switch's management servers: the control socket, and the Prometheus endpoint.
#pragma once

#include "triode/node/switch/switch_requests.hpp"
#include "triode/platform/system/request_server.hpp"

namespace triode {

// Each server starts only if it was asked for.
class ControlServers : Pinned {
 public:
  // `refresh` brings the node's counters up to date.
  ControlServers(EventLoop& loop, SwitchNode& node, const RequestHandlers& handlers,
                 const std::optional<std::filesystem::path>& control_socket,
                 std::optional<std::uint16_t> metrics_port, const std::function<void()>& refresh);
  ~ControlServers() { packets_.on_first_packet({}); }

 private:
  ControllerQueue& packets_;
  std::optional<RequestServer> control_;
  std::optional<RequestServer> metrics_;
  Alarm retry_;
};

}  // namespace triode

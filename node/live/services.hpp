// A live switch's management servers: the control socket, and the Prometheus endpoint.
#pragma once

#include "triode/node/switch/switch_report.hpp"
#include "triode/node/switch/tables_report.hpp"
#include "triode/platform/system/request_server.hpp"

namespace triode {

struct ShowCounters {
  static constexpr const char* command = "counters";
  using Answer = SwitchReport;
  TRIODE_NO_JSON_FIELDS
};

struct ShowTables {
  static constexpr const char* command = "tables";
  using Answer = TablesReport;
  TRIODE_NO_JSON_FIELDS
};

struct ShowTable {
  static constexpr const char* command = "table";
  using Answer = TablePage;
  std::string name;
  std::size_t first_slot = 0;
  TRIODE_JSON_FIELDS(name, first_slot)
};

struct PortChange {
  Port port;
  std::optional<std::uint64_t> rate_bps;
  double delay_ms = 0, loss = 0;
  bool up = true;
  TRIODE_JSON_FIELDS(port, rate_bps, delay_ms, loss, up)
};

struct SetPort {
  static constexpr const char* command = "set-port";
  using Answer = PortChange;
  Port port;
  std::vector<std::string> settings;  // each "key=value"
  TRIODE_JSON_FIELDS(port, settings)
};

struct RestartProgram {
  static constexpr const char* command = "restart";
  using Answer = Acknowledgement;
  TRIODE_NO_JSON_FIELDS
};

// Each server starts only if it was asked for.
class ControlServers : Pinned {
 public:
  // `refresh` brings the node's counters up to date.
  ControlServers(EventLoop& loop, SwitchNode& node,
                 const std::optional<std::filesystem::path>& control_socket,
                 std::optional<std::uint16_t> metrics_port, const std::function<void()>& refresh);

 private:
  RequestHandlers handlers_;
  std::optional<RequestServer> control_;
  std::optional<RequestServer> metrics_;
};

}  // namespace triode

// The control requests that every switch answers, whatever its program.
#pragma once

#include "triode/node/control/table_commands.hpp"
#include "triode/node/switch/switch_report.hpp"
#include "triode/node/switch/tables_report.hpp"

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
  static constexpr bool changes_switch = true;
  using Answer = PortChange;
  Port port;
  std::vector<std::string> settings;  // each "key=value"
  TRIODE_JSON_FIELDS(port, settings)
};

struct RestartProgram {
  static constexpr const char* command = "restart";
  static constexpr bool changes_switch = true;
  using Answer = Acknowledgement;
  TRIODE_NO_JSON_FIELDS
};

struct AddedPort {
  Port port;
  bool is_opening = false;  // its interface is up, and the port soon will be
  TRIODE_JSON_FIELDS(port, is_opening)
};

struct AddPort {
  static constexpr const char* command = "add-port";
  static constexpr bool changes_switch = true;
  using Answer = AddedPort;
  Port port;
  std::string source;
  Omittable<std::size_t> mtu;  // filled in for a replay
  TRIODE_JSON_FIELDS(port, source, mtu)
};

struct RemovePort {
  static constexpr const char* command = "remove-port";
  static constexpr bool changes_switch = true;
  using Answer = Acknowledgement;
  Port port;
  TRIODE_JSON_FIELDS(port)
};

// Frames are in hexadecimal.
struct ControllerPackets {
  struct Packet {
    Port port;
    std::string frame;
    TRIODE_JSON_FIELDS(port, frame)
  };

  std::vector<Packet> packets;
  TRIODE_JSON_FIELDS(packets)
};

// Its answer waits until there is a packet.
struct TakePackets {
  static constexpr const char* command = "take-packets";
  using Answer = ControllerPackets;
  TRIODE_NO_JSON_FIELDS
};

struct SendPacket {
  static constexpr const char* command = "send";
  static constexpr bool changes_switch = true;
  using Answer = Acknowledgement;
  Port port;
  bool floods = false;  // to every port but that one
  std::string frame;
  TRIODE_JSON_FIELDS(port, floods, frame)
};

// Gives a running switch's ports their devices: live ones, or those of a replay.
class PortProvider : public Interface {
 public:
  // Throws an InputError.
  virtual AddedPort add(AddPort& request) = 0;
  virtual void remove(Port port) = 0;
};

// Adds these requests' handlers, and those of the program. The node's observer hears of each
// change.
void serve_switch_requests(RequestHandlers& handlers, SwitchNode& node, PortProvider& ports);
// Carries out the config's file of commands, if it has one. Throws an InputError.
void run_first_commands(const RequestHandlers& handlers, const SwitchConfig& config);

}  // namespace triode

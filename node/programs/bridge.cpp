// The entry of `bridge`. Its settings also go to any other program that holds a Bridge.

#include "triode/chip/programs/bridge.hpp"
#include "triode/node/programs/catalogue.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

void read_routes(const Settings& file, BridgeSettings& bridge) {
  std::set<std::array<std::uint8_t, 6>> routed;
  for (const Settings& table : file.tables("route")) {
    table.allow_only({"port", "to"});
    table.require({"port", "to"});
    const Port port{table.count("port", {1, max_ports}).value_or(0)};
    const auto stations = table.parsed_list("to", [](std::string_view text) {
      return text.find('.') == std::string_view::npos
                 ? MacAddress::parse(text)
                 : MacAddress::derived_from(Ipv4Address::parse(text));
    });
    for (const MacAddress station : stations) {
      if (!routed.insert(station.octets).second) {
        table.fail("to", fmt::format("{} has a route already", to_string(station)));
      }
      bridge.routes.push_back({.station = station, .port = port});
    }
  }
}

BridgeSettings read_bridge(const Settings& file) {
  const Settings table = file.table("bridge");
  table.allow_only({"ageing", "stations", "blocked_ports", "hairpin"});
  BridgeSettings bridge;
  bridge.hairpin = table.flag("hairpin").value_or(bridge.hairpin);
  bridge.ageing = table.duration("ageing", {1ms, 1000h}).value_or(bridge.ageing);
  bridge.stations = table.count("stations", {1, 1U << 24U}).value_or(bridge.stations);
  bridge.blocked_ports = table.parsed_list("blocked_ports", [](std::string_view text) {
    return Port{parse_number<std::uint64_t>(text, {1, max_ports})};
  });
  read_routes(file, bridge);
  return bridge;
}

void configure_bridge(const Settings& file, bool is_chosen, SwitchConfig& config) {
  config.core.bridge = read_bridge(file);
  if (is_chosen)
    config.program.make = simple_program("bridge", [](Switch& core) { core.load<Bridge>(); });
}

}  // namespace

ProgramEntry bridge_entry() {
  return {.name = "bridge", .tables = {"bridge", "route"}, .configure = configure_bridge};
}

}  // namespace triode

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

std::uint16_t parse_vlan(std::string_view text) {
  return static_cast<std::uint16_t>(parse_number<std::uint64_t>(text, {1, PortVlans::max_id}));
}

// "all", "10" or "10-19".
std::pair<std::uint16_t, std::uint16_t> parse_vlan_range(std::string_view text) {
  if (text == "all") return {1, PortVlans::max_id};
  const std::size_t dash = text.find('-');
  const std::pair range{parse_vlan(text.substr(0, dash)),
                        parse_vlan(dash == std::string_view::npos ? text : text.substr(dash + 1))};
  if (range.first > range.second) throw InputError{"give a range's lower end first"};
  return range;
}

void read_vlans(const Settings& table, PortVlans& vlans) {
  if (const auto access = table.parsed("vlan", parse_vlan)) {
    if (table.has("trunk") || table.has("native_vlan"))
      table.fail("vlan", "this makes an access port; for a trunk, give `trunk` and `native_vlan`");
    vlans = {.native = access};
  } else if (table.has("trunk") || table.has("native_vlan")) {
    table.require({"trunk"});
    vlans = {.native = table.parsed("native_vlan", parse_vlan)};
    for (const auto& [first, last] : table.parsed_list("trunk", parse_vlan_range)) {
      for (std::size_t vlan = first; vlan <= last; ++vlan) vlans.tagged.set(vlan);
    }
  }
}

// As 802.1D-1998 recommends.
std::uint32_t stp_cost_of(BitRate rate) {
  constexpr std::array<std::pair<std::uint64_t, std::uint32_t>, 3> costs{
      {{10'000'000'000, 2}, {1'000'000'000, 4}, {100'000'000, 19}}};
  for (const auto& [bits_per_second, cost] : costs) {
    if (rate.bits_per_second >= bits_per_second) return cost;
  }
  return 100;
}

BridgePort read_bridge_port(const Settings& table, BridgePort port, BridgeSettings& bridge) {
  read_vlans(table, port.vlans);
  bridge.filters_vlans |= table.has("vlan") || table.has("trunk");
  if (const auto rate = table.rate("rate", rate_range)) port.stp_cost = stp_cost_of(*rate);
  port.stp_cost =
      static_cast<std::uint32_t>(table.count("stp_cost", {1, 200'000'000}).value_or(port.stp_cost));
  port.stp_priority =
      static_cast<std::uint8_t>(table.count("stp_priority", {0, 240}).value_or(port.stp_priority));
  if (port.stp_priority % 16 != 0) table.fail("stp_priority", "give a multiple of 16");
  return port;
}

void read_bridge_ports(const Settings& file, BridgeSettings& bridge) {
  for (const Settings& table : file.tables("port")) {
    if (!table.has("number")) bridge.usual_port = read_bridge_port(table, {}, bridge);
  }
  for (const Settings& table : file.tables("port")) {
    if (const auto number = table.count("number", {1, max_ports}))
      bridge.ports[Port{*number}] = read_bridge_port(table, bridge.usual_port, bridge);
  }
}

// Times below 802.1D's are allowed, so that a testbed need not wait half a minute.
StpSettings read_stp(const Settings& table) {
  StpSettings stp{.mac = table.parsed("mac", MacAddress::parse)};
  if (stp.mac && stp.mac->is_multicast())
    table.fail("mac", "give a unicast address, whose first octet is even");
  stp.priority =
      static_cast<std::uint16_t>(table.count("priority", {0, 65'535}).value_or(stp.priority));
  stp.hello_time = table.duration("hello_time", {100ms, 10s}).value_or(stp.hello_time);
  stp.max_age = table.duration("max_age", {500ms, 40s}).value_or(stp.max_age);
  stp.forward_delay = table.duration("forward_delay", {200ms, 30s}).value_or(stp.forward_delay);
  if (stp.max_age < 2 * stp.hello_time)
    table.fail(table.has("max_age") ? "max_age" : "hello_time",
               "`max_age` must be at least twice `hello_time`");
  return stp;
}

BridgeSettings read_bridge(const Settings& file) {
  const Settings table = file.table("bridge");
  table.allow_only({"ageing", "stations", "blocked_ports", "hairpin", "stp", "priority", "mac",
                    "hello_time", "max_age", "forward_delay"});
  BridgeSettings bridge;
  bridge.hairpin = table.flag("hairpin").value_or(bridge.hairpin);
  bridge.ageing = table.duration("ageing", {1ms, 1000h}).value_or(bridge.ageing);
  bridge.stations = table.count("stations", {1, 1U << 24U}).value_or(bridge.stations);
  bridge.blocked_ports = table.parsed_list("blocked_ports", [](std::string_view text) {
    return Port{parse_number<std::uint64_t>(text, {1, max_ports})};
  });
  read_routes(file, bridge);
  read_bridge_ports(file, bridge);
  const StpSettings stp = read_stp(table);
  if (table.flag("stp").value_or(false)) bridge.stp = stp;
  if (bridge.stp && !bridge.routes.empty())
    table.fail("stp", "routes cannot follow a tree that changes; remove them, or this key");
  return bridge;
}

void configure_bridge(const Settings& file, bool is_chosen, SwitchConfig& config) {
  config.core.bridge = read_bridge(file);
  if (is_chosen)
    config.program.make = simple_program("bridge", [](Switch& core) { core.load<BridgeAlone>(); });
}

}  // namespace

ProgramEntry bridge_entry() {
  return {.name = "bridge", .tables = {"bridge", "route"}, .configure = configure_bridge};
}

}  // namespace triode

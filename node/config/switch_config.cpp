#include "triode/node/config/switch_config.hpp"

#include "triode/node/config/chip_config.hpp"

namespace triode {

using namespace std::chrono_literals;

namespace {

std::vector<Chip::Neighbour> read_neighbours(const Settings& file) {
  constexpr auto kinds = std::to_array<Keyword<bool>>({{"host", false}, {"switch", true}});
  std::vector<Chip::Neighbour> all;
  for (const Settings& table : file.tables("neighbour")) {
    table.allow_only({"port", "name", "address", "mac", "kind"});
    table.require({"port", "address"});
    const Port port{table.count("port", {1, max_ports}).value_or(1)};
    if (std::ranges::count(all, port, &Chip::Neighbour::port) > 0)
      table.fail("port", "an earlier [[neighbour]] is on this port too");
    const auto [ip, mac] = read_address(table, "address", "mac").value_or(SwitchAddress{});
    const bool is_switch = table.choice("kind", kinds).value_or(false);
    all.push_back({port, table.text("name").value_or(""), ip, mac, is_switch});
  }
  std::ranges::sort(all, {}, &Chip::Neighbour::port);
  return all;
}

}  // namespace

AggregationSpeed read_aggregation_speed(const Settings& table, AggregationSpeed speed) {
  if (const auto rate = table.rate("aggregation_rate", rate_range)) speed.rate = rate;
  speed.latency = table.duration("aggregation_latency", {0s, 1s}).value_or(speed.latency);
  return speed;
}

std::optional<SwitchAddress> read_address(const Settings& table, std::string_view ip_key,
                                          std::string_view mac_key) {
  const auto ip = table.parsed(ip_key, Ipv4Address::parse);
  const auto mac = table.parsed(mac_key, MacAddress::parse);
  if (mac && mac->is_multicast())
    table.fail(mac_key, "give a unicast address, whose first octet is even");
  if (mac && !ip) table.fail(mac_key, fmt::format("a MAC address needs an `{}` too", ip_key));
  if (!ip) return std::nullopt;
  if (!ip->is_unicast()) table.fail(ip_key, "give a unicast address, such as 10.0.0.254");
  return SwitchAddress{.ip = *ip, .mac = mac.value_or(MacAddress::derived_from(*ip))};
}

void SwitchConfig::require_address(const Settings& file, std::string_view purpose) const {
  if (core.address) return;
  file.table("switch").fail("address",
                            fmt::format("a switch that {} needs an address; add one under "
                                        "[switch], or --set switch.address=10.0.0.254",
                                        purpose));
}

Assignments SwitchConfig::settings_in_use() const {
  Assignments all = assignments_of(core);
  append(all, "", assignments_of(core.bridge));
  append(all, "", {assignment("switch.seed", seed), assignment("switch.ecn", marks_ecn)});
  append(all, "", program.defaults);
  return all;
}

SwitchConfig read_common_config(const ConfigSource& source, const Settings& file) {
  // Not in the braces: if an initialiser throws, GCC 12 destroys the omitted members twice.
  SwitchConfig config{.source = source};
  config.ports = PortConfigs::read(file);
  if (source.file) config.files.add_input(*source.file);
  if (source.plan) config.files.add_input(*source.plan);
  if (std::ranges::count_if(source.overrides, [](const std::string& assignment) {
        return assignment.starts_with("port.number");
      }) > 1) {
    config.warnings.emplace_back("only the last port.number counts; for several ports, use a file");
  }

  const Settings table = file.table("switch");
  table.allow_only({"address", "mac", "threads", "program", "seed", "memory", "fabric",
                    "aggregation_rate", "aggregation_latency", "name", "ecn", "commands"});
  config.commands = table.path("commands");
  if (config.commands) config.files.add_input(*config.commands);
  config.marks_ecn = table.flag("ecn").value_or(true);
  config.memory = table.size("memory", memory_range);
  config.fabric = table.text("fabric").value_or("");
  config.seed =
      table.count("seed", {0, std::numeric_limits<std::int64_t>::max()}).value_or(config.seed);
  config.core = read_chip(file);
  config.core.address = read_address(table, "address", "mac");
  config.core.name = table.text("name").value_or("");
  config.core.neighbours = read_neighbours(file);
  if (table.has("aggregation_rate") || table.has("aggregation_latency"))
    config.aggregation = read_aggregation_speed(table, {});
  return config;
}

}  // namespace triode

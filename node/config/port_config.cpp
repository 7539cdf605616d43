#include "triode/node/config/port_config.hpp"

#include <fmt/format.h>

#include "triode/emu_core/time/quantities.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

constexpr auto direction_words = std::to_array<Keyword<std::optional<Direction>>>(
    {{"out", Direction::out}, {"in", Direction::in}, {"both", std::nullopt}});

ByteSize parse_queue(std::string_view text) {
  const ByteSize size = parse_size(text);
  if (size.bytes < 1538 || size > max_queue) {
    throw InputError{
        "give from one frame's 1538 bytes to 256 MiB; for 100 frames, that is \"154kB\""};
  }
  return size;
}

ByteSize parse_ecn_threshold(std::string_view text) {
  if (text == "off") return EcnMarker::never;
  try {
    return parse_size(text);
  } catch (const InputError& error) {
    throw InputError{fmt::format("{}; or give \"off\"", error.what())};
  }
}

PortConfig read_port(const Settings& table, PortConfig port) {
  table.allow_only({"number", "rate", "queue", "delay", "jitter", "loss", "ecn_threshold",
                    "direction", "mtu", "inbound_queue", "interface", "vlan", "trunk",
                    "native_vlan", "stp_cost", "stp_priority"});
  port.interface = table.text("interface");
  if (port.interface && !table.has("number")) table.fail("interface", "add the port's `number`");
  port.link = read_link(table, port.link);
  if (const auto queue = table.parsed("inbound_queue", parse_queue)) port.inbound_queue = queue;
  port.only = table.choice("direction", direction_words).value_or(port.only);
  if (const auto mtu = table.count("mtu", mtu_range)) port.mtu = mtu;
  return port;
}

}  // namespace

LinkSettings read_link(const Settings& table, LinkSettings link) {
  if (const auto rate = table.rate("rate", rate_range)) link.rate = rate;
  link.queue = table.parsed("queue", parse_queue).value_or(link.queue);
  link.delay = table.duration("delay", {0s, 1h}).value_or(link.delay);
  link.jitter = table.duration("jitter", {0s, 1h}).value_or(link.jitter);
  link.loss = table.parsed("loss", parse_share).value_or(link.loss);
  if (const auto threshold = table.parsed("ecn_threshold", parse_ecn_threshold))
    link.ecn_threshold = threshold;
  if (link.jitter > link.delay) {
    table.fail(
        table.has("jitter") ? "jitter" : "delay",
        fmt::format("a jitter of {} needs at least that much `delay`", to_string(link.jitter)));
  }
  return link;
}

PortConfig PortConfig::with(std::span<const std::string> changes) const {
  const Settings table = Settings::load(std::nullopt, {}).with(changes);
  table.allow_only(
      {"rate", "queue", "delay", "jitter", "loss", "ecn_threshold", "direction", "up"});
  PortConfig changed = *this;
  changed.link = read_link(table, link);
  changed.only = table.choice("direction", direction_words).value_or(only);
  changed.is_up = table.flag("up").value_or(is_up);
  return changed;
}

PortConfigs PortConfigs::read(const Settings& file) {
  const std::vector<Settings> tables = file.tables("port");
  PortConfigs configs;
  bool has_usual = false;
  for (const Settings& table : tables) {
    if (table.has("number")) continue;
    if (std::exchange(has_usual, true)) {
      table.fail("number", "an earlier [[port]] is for every port too; give this one a number");
    }
    configs.usual = read_port(table, {});
  }
  for (const Settings& table : tables) {
    const auto number = table.count("number", {1, max_ports});
    if (number && !configs.by_port.emplace(Port{*number}, read_port(table, configs.usual)).second) {
      table.fail("number", fmt::format("an earlier [[port]] is for port {} too", *number));
    }
  }
  return configs;
}

}  // namespace triode

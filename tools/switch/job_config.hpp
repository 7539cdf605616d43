// A config's [[job]] table. docs/configuration.md lists its keys.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "triode/aggregation/roles/job.hpp"
#include "triode/emu_core/files/settings.hpp"
#include "triode/straggler/mitigation.hpp"

namespace triode {

inline constexpr auto format_words =
    std::to_array<Choice<Format>>({{"full", Format::full}, {"plain", Format::plain}});
inline constexpr auto value_words = std::to_array<Choice<ValueType>>(
    {{"float32", ValueType::float32}, {"int32", ValueType::int32}});
inline constexpr auto policy_words = std::to_array<Choice<PolicyKind>>(
    {{"wait", PolicyKind::wait}, {"timer", PolicyKind::timer}, {"adaptive", PolicyKind::adaptive}});

// Whether the name of a program or a policy is that of a library.
inline bool looks_like_a_path(std::string_view name) {
  return name.find_first_of("/.") != std::string_view::npos;
}

struct JobConfig {
  // Throws an InputError. No library is loaded yet.
  static JobConfig read(const Settings& table);
  // Only the keys that a scenario's job has too. `workers` stands in for the table's.
  static JobConfig read_shared_keys(const Settings& table, std::size_t workers);

  // The table by itself, as TOML.
  static JobConfig parse(const std::string& text);
  [[nodiscard]] std::string text() const;

  [[nodiscard]] bool is_root() const { return !feeder; }
  // Its source, with the defaults that it used.
  [[nodiscard]] Settings in_full() const;
  // As the user gave it.
  [[nodiscard]] std::string policy_name() const;
  [[nodiscard]] std::vector<std::string> warnings() const;

  JobSettings job;
  MitigationSettings mitigation;
  std::optional<Uplink> uplink;         // if this switch is a partial
  std::optional<SwitchAddress> feeder;  // if it is not the root
  Settings source;  // to blame, for what can be checked only once the ports are known
};

inline constexpr Range<Duration> gap_range{Duration{}, std::chrono::seconds{1}};
inline constexpr Range<Duration> hold_range{std::chrono::microseconds{2}, std::chrono::hours{1}};

// As long as may be, so that workers which differ a little are still summed. But a part must pass
// so many `levels` of partials well before its block can age at the root.
Duration usual_hold(const MitigationSettings& mitigation, std::size_t levels = 1);

// An IPv4 address, and a MAC address that by default is derived from it.
std::optional<SwitchAddress> read_address(const Settings& table, std::string_view ip_key,
                                          std::string_view mac_key);

}  // namespace triode

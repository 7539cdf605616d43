// A [[job]] table of a switch's config. docs/reference/configuration.md lists its keys.
#pragma once

#include "triode/node/config/stored_defaults.hpp"
#include "triode/straggler/mitigation.hpp"

namespace triode {

inline constexpr auto format_words =
    std::to_array<Keyword<Format>>({{"full", Format::full}, {"plain", Format::plain}});
inline constexpr auto value_words = std::to_array<Keyword<ValueType>>(
    {{"float32", ValueType::float32}, {"int32", ValueType::int32}});
inline constexpr auto congestion_words = std::to_array<Keyword<CongestionControl>>(
    {{"ecn", CongestionControl::ecn}, {"none", CongestionControl::none}});
constexpr const auto& words_of(CongestionControl /*kind*/) { return congestion_words; }
constexpr const auto& words_of(Format /*format*/) { return format_words; }
constexpr const auto& words_of(ValueType /*type*/) { return value_words; }
inline constexpr auto policy_words =
    std::to_array<Keyword<PolicyKind>>({{"wait", PolicyKind::wait},
                                        {"timer", PolicyKind::timer},
                                        {"adaptive", PolicyKind::adaptive},
                                        {"share", PolicyKind::share}});

struct JobConfig {
  // Throws an InputError. A custom policy's library is not loaded yet.
  static JobConfig read(const Settings& table);
  // Reads only the keys that a scenario's job has too. `workers` replaces the table's own key.
  static JobConfig read_shared_keys(const Settings& table, std::size_t workers);

  // These two convert from and to the table alone, as TOML text.
  static JobConfig parse(const std::string& text);
  [[nodiscard]] std::string text() const;

  [[nodiscard]] bool is_root() const { return !feeder; }
  // The source table, with the defaults that were used filled in.
  [[nodiscard]] Settings in_full() const;
  // The policy's name or file, as the user wrote it.
  [[nodiscard]] std::string policy_name() const;
  [[nodiscard]] std::vector<std::string> warnings() const;

  JobSettings job;
  MitigationSettings mitigation;
  std::optional<Uplink> uplink;         // if this switch is a partial
  std::optional<SwitchAddress> feeder;  // if it is not the root
  Settings source;  // for the location of errors that are found once the ports are known
};

// The values in use for the keys that configs and scenarios share.
Assignments assignments_of(const JobConfig& config);

inline constexpr Range<Duration> gap_range{Duration{}, std::chrono::seconds{1}};
inline constexpr Range<Duration> hold_range{std::chrono::microseconds{2}, std::chrono::hours{1}};

// A long hold lets a partial sum workers that are slightly apart. But a partial sum must cross
// `levels` partials well before its block can age at the root.
Duration default_hold(const MitigationSettings& mitigation, std::size_t levels = 1);

}  // namespace triode

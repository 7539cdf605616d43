// Reads a TOML file into a tree that remembers where each value came from.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace triode {

struct SettingNode {
  enum class Kind : std::uint8_t { table, list, value };

  Kind kind = Kind::table;
  std::string key;
  std::string origin;  // "switch.toml:12", or the override that set it
  std::string text;    // a value as text, so that a file's and an override's are read alike
  std::vector<SettingNode> children;
  bool is_override = false;
};

inline constexpr std::size_t max_settings_bytes = 1U << 20U;
inline constexpr std::size_t max_settings_depth = 16;

// Throws an InputError that gives the file and the line.
SettingNode parse_toml(const std::string& text, const std::string& name);

// Applies "a.b=value". Where `a` is a list of tables, it applies to each of them, and
// "a.2.b=value" to the second alone.
void apply_override(SettingNode& root, std::string_view assignment, const std::string& origin);

// TOML that reads back as the same tree.
std::string to_toml(const SettingNode& root);

}  // namespace triode

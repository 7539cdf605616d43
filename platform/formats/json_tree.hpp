// Parses a JSON file into the same tree as a settings file, so that errors can give its lines.
#pragma once

#include <string>

#include "triode/platform/formats/toml_file.hpp"

namespace triode {

// Limits for graphs, plans and models, which are larger and may be deeper than settings.
inline constexpr std::size_t max_tree_entries = 1'000'000;
inline constexpr std::size_t max_tree_depth = 32;

// A JSON object, as a tree that remembers each value's line. A null is left out. Throws an
// InputError that gives the file and the line.
SettingNode parse_json(const std::string& text, const std::string& name);

// Turns offsets into "file:line", and keeps a tree within the limits above.
class TreeSource {
 public:
  TreeSource(std::string_view text, std::string_view name) : text_{text}, name_{name} {}

  // Counts lines from the previous offset, so it is fast when offsets increase.
  std::string origin_at(std::size_t offset);
  // The same for a new entry at that depth, which it also checks against the limits.
  std::string admit(std::size_t offset, std::size_t depth);
  [[noreturn]] void fail(std::size_t offset, std::string_view problem);

 private:
  std::string_view text_;
  std::string_view name_;
  std::size_t counted_ = 0;
  std::size_t line_ = 1;
  std::size_t entries_ = 0;
};

}  // namespace triode

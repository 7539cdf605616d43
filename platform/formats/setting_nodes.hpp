// Helpers that build a tree of settings in code, to be written out as a file.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "triode/emu_core/time/units.hpp"
#include "triode/platform/formats/toml_file.hpp"

namespace triode::setting_nodes {

using Nodes = std::vector<SettingNode>;

template <class T>
SettingNode value(std::string_view key, const T& content) {
  return {.kind = SettingNode::Kind::value,
          .key = std::string{key},
          .text = fmt::format("{}", content)};
}

inline SettingNode value(std::string_view key, Duration time) {
  return value(key, fmt::format("{}ns", time.count()));
}

inline SettingNode value(std::string_view key, BitRate rate) {
  return value(key, fmt::format("{}bps", rate.bits_per_second));
}

inline SettingNode table(std::string key, Nodes children) {
  return {.key = std::move(key), .children = std::move(children)};
}

inline SettingNode list(std::string key, Nodes children) {
  return {.kind = SettingNode::Kind::list, .key = std::move(key), .children = std::move(children)};
}

inline Nodes only(SettingNode parent, std::span<const std::string_view> keys) {
  std::erase_if(parent.children,
                [&](const SettingNode& child) { return !std::ranges::count(keys, child.key); });
  return std::move(parent.children);
}

}  // namespace triode::setting_nodes

// Parsers for GraphML and GML. Each returns the tree that the same graph in node-link JSON would
// give: `directed`, and the lists `nodes` and `edges`. Their InputErrors give the file and the
// line.
#pragma once

#include "triode/platform/formats/json_tree.hpp"

namespace triode {

SettingNode parse_graphml(const std::string& text, const std::string& name);
SettingNode parse_gml(const std::string& text, const std::string& name);

}  // namespace triode

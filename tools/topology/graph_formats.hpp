// GraphML and GML, each as the tree that the same graph in node-link JSON would give: `directed`,
// and the lists `nodes` and `edges`. They throw an InputError that gives the file and the line.
#pragma once

#include "triode/emu_core/files/json_tree.hpp"

namespace triode {

SettingNode parse_graphml(const std::string& text, const std::string& name);
SettingNode parse_gml(const std::string& text, const std::string& name);

}  // namespace triode

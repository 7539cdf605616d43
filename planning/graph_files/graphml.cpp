#include <fmt/format.h>

#include <map>
#include <pugixml.hpp>

#include "triode/planning/graph_files/graph_formats.hpp"

namespace triode {
namespace {

using Kind = SettingNode::Kind;

// Safe on hostile XML: pugixml neither recurses nor expands a document's own entities, and this
// reads only three levels.
class GraphmlReader {
 public:
  GraphmlReader(const std::string& text, const std::string& name) : source_{text, name} {
    const pugi::xml_parse_result result =
        document_.load_buffer(text.data(), text.size(),
                              pugi::parse_default | pugi::parse_trim_pcdata, pugi::encoding_utf8);
    if (!result) {
      source_.fail(static_cast<std::size_t>(result.offset),
                   fmt::format("not valid XML: {}", result.description()));
    }
  }

  SettingNode read() {
    const pugi::xml_node file = document_.child("graphml");
    const pugi::xml_node graph = file.child("graph");
    if (graph.empty())
      source_.fail(0, "this XML has no <graph> in a <graphml>; give a GraphML file");
    if (const pugi::xml_node second = graph.next_sibling("graph"); !second.empty()) {
      fail(second, "this is a second <graph>; keep one in a file");
    }
    if (const pugi::xml_node hyperedge = graph.child("hyperedge"); !hyperedge.empty()) {
      fail(hyperedge, "a link has two ends; use <edge>");
    }
    for (const pugi::xml_node key : file.children("key")) {
      names_[key.attribute("id").value()] =
          key.attribute("attr.name").as_string(key.attribute("id").value());
      if (!key.child("default").empty()) with_defaults_.push_back(key);
    }
    const bool is_directed = std::string_view{graph.attribute("edgedefault").value()} == "directed";
    SettingNode tree = entry(graph, Kind::table, "");
    tree.children.push_back(value(graph, "directed", is_directed ? "true" : "false"));
    tree.children.push_back(list_of(graph, "node"));
    tree.children.push_back(list_of(graph, "edge"));
    return tree;
  }

 private:
  static std::size_t offset_of(pugi::xml_node element) {
    return static_cast<std::size_t>(element.offset_debug());
  }

  [[noreturn]] void fail(pugi::xml_node element, std::string_view problem) {
    source_.fail(offset_of(element), problem);
  }

  SettingNode entry(pugi::xml_node element, Kind kind, std::string_view key) {
    return {.kind = kind,
            .key = std::string{key.substr(0, 80)},
            .origin = source_.admit(offset_of(element), 0)};
  }

  SettingNode value(pugi::xml_node element, std::string_view key, std::string_view text) {
    SettingNode node = entry(element, Kind::value, key);
    node.text = text.substr(0, 256);
    return node;
  }

  // The first value with a name wins, so they are added by priority: the element's attributes, its
  // <data>, and then the defaults.
  SettingNode list_of(pugi::xml_node graph, const std::string& tag) {
    SettingNode list = entry(graph, Kind::list, tag + 's');
    for (const pugi::xml_node element : graph.children(tag.c_str())) {
      if (!element.child("graph").empty())
        fail(element, fmt::format("this {} holds a graph; flatten it", tag));
      std::vector<SettingNode>& values =
          list.children.emplace_back(entry(element, Kind::table, tag)).children;
      for (const pugi::xml_attribute attribute : element.attributes()) {
        values.push_back(value(element, attribute.name(), attribute.value()));
      }
      for (const pugi::xml_node data : element.children("data")) {
        const auto name = names_.find(data.attribute("key").value());
        if (name == names_.end()) fail(data, "no <key> declares the key of this <data>; add one");
        values.push_back(value(data, name->second, data.child_value()));
      }
      for (const pugi::xml_node key : with_defaults_) {
        const std::string_view domain = key.attribute("for").as_string("all");
        SettingNode usual =
            value(element, names_.at(key.attribute("id").value()), key.child_value("default"));
        if (domain == tag || domain == "all") values.push_back(std::move(usual));
      }
    }
    return list;
  }

  TreeSource source_;
  pugi::xml_document document_;
  std::map<std::string_view, std::string_view> names_;  // of the keys, by id
  std::vector<pugi::xml_node> with_defaults_;
};

}  // namespace

SettingNode parse_graphml(const std::string& text, const std::string& name) {
  return GraphmlReader{text, name}.read();
}

}  // namespace triode

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/planning/graph_files/graph_formats.hpp"

namespace triode {
namespace {

using Kind = SettingNode::Kind;

// GML is a list of keys, each with a number, a string in quotes, or such a list in brackets.
class GmlReader {
 public:
  GmlReader(const std::string& text, const std::string& name) : text_{text}, source_{text, name} {}

  SettingNode read() {
    std::vector<SettingNode> entries = read_entries(0);
    std::erase_if(entries, [](const SettingNode& each) {
      return each.key != "graph" || each.kind != Kind::table;
    });
    if (entries.size() != 1) {
      source_.fail(
          0, fmt::format("a GML file has one `graph [ ... ]`, and this has {}", entries.size()));
    }
    SettingNode tree{.origin = entries[0].origin};
    SettingNode nodes{.kind = Kind::list, .key = "nodes", .origin = tree.origin};
    SettingNode edges{.kind = Kind::list, .key = "edges", .origin = tree.origin};
    for (SettingNode& entry : entries[0].children) {
      if (entry.key == "node" || entry.key == "edge") {
        require_one_element(entry);
        (entry.key == "node" ? nodes : edges).children.push_back(std::move(entry));
      } else if (entry.key == "directed") {
        entry.text = entry.text == "0" ? "false" : "true";
        tree.children.push_back(std::move(entry));
      }
    }
    tree.children.push_back(std::move(nodes));
    tree.children.push_back(std::move(edges));
    return tree;
  }

 private:
  static constexpr std::string_view blanks = " \t\r\n";

  // Other keys may repeat, which is how GML writes a list.
  static void require_one_element(const SettingNode& element) {
    if (element.kind != Kind::table) {
      throw InputError{fmt::format("{0}: '{1}' is not a list of keys; give `{1} [ ... ]`",
                                   element.origin, element.key)};
    }
    for (const std::string_view key : {"id", "source", "target"}) {
      if (std::ranges::count(element.children, key, &SettingNode::key) > 1) {
        throw InputError{fmt::format("{}: this {} has the key '{}' twice; a ] may be missing",
                                     element.origin, element.key, key)};
      }
    }
  }

  std::vector<SettingNode> read_entries(std::size_t depth) {
    std::vector<SettingNode> entries;
    for (;;) {
      const std::string_view key = next_token();
      if (key == (depth == 0 ? "" : "]")) return entries;
      if (key.empty())
        source_.fail(at_, "not valid GML: the file ends inside a [; it may be cut short");
      if (std::isalpha(static_cast<unsigned char>(key.front())) == 0 && key.front() != '_') {
        source_.fail(at_,
                     "a key of GML was expected here; give GraphML, GML or node-link JSON, with "
                     "text in quotes");
      }
      SettingNode entry{.key = std::string{key}, .origin = source_.admit(at_, depth)};
      const std::string_view value = next_token();
      if (value.empty() || value == "]") {
        source_.fail(at_, fmt::format("not valid GML: '{}' has no value", key.substr(0, 80)));
      }
      if (value == "[") {
        entry.children = read_entries(depth + 1);
      } else {
        entry.kind = Kind::value;
        entry.text = value.front() == '"' ? value.substr(1, value.size() - 2) : value;
      }
      entries.push_back(std::move(entry));
    }
  }

  // Empty at the end of the file.
  std::string_view next_token() {
    const auto bounded = [&](std::size_t place) { return std::min(place, text_.size()); };
    while ((at_ = bounded(text_.find_first_not_of(blanks, at_))) < text_.size() &&
           text_[at_] == '#') {
      at_ = bounded(text_.find('\n', at_));
    }
    if (at_ == text_.size()) return {};
    const std::size_t start = at_;
    if (text_[start] == '"') {
      at_ = text_.find('"', start + 1);
      if (at_++ == std::string_view::npos)
        source_.fail(start, "not valid GML: this quote is never closed");
    } else {
      at_ = std::max(start + 1, text_[start] == '[' || text_[start] == ']'
                                    ? start
                                    : bounded(text_.find_first_of(" \t\r\n[]\"", start)));
    }
    return text_.substr(start, at_ - start);
  }

  std::string_view text_;
  TreeSource source_;
  std::size_t at_ = 0;
};

}  // namespace

SettingNode parse_gml(const std::string& text, const std::string& name) {
  return GmlReader{text, name}.read();
}

}  // namespace triode

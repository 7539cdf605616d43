#include "triode/platform/formats/toml_file.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <sstream>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {
namespace {

using Kind = SettingNode::Kind;

void require_small_text(const std::string& text, const std::string& name) {
  if (text.size() > max_settings_bytes) {
    throw InputError{fmt::format("{}: a settings file holds at most 1 MiB", name)};
  }
}

// The position just past the string or comment that begins at `start`.
std::size_t end_of_literal(std::string_view text, std::size_t start) {
  const char mark = text[start];
  if (mark == '#') return std::min(text.find('\n', start), text.size());
  const bool multiline = text.substr(start, 3) == std::string(3, mark);
  const std::string closing(multiline ? 3 : 1, mark);
  for (std::size_t at = start + closing.size(); at < text.size(); ++at) {
    if (mark == '"' && text[at] == '\\') {
      ++at;
    } else if (text.substr(at).starts_with(closing)) {
      return multiline ? std::min(text.find_first_not_of(mark, at), text.size()) : at + 1;
    }
  }
  return text.size();
}

// toml++ recurses for each bracket and each dot of a key, and would overflow the stack.
void require_shallow(std::string_view text, const std::string& file) {
  std::size_t brackets = 0;
  std::size_t dots = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char symbol = text[at];
    if (symbol == '[' || symbol == '{') ++brackets;
    if ((symbol == ']' || symbol == '}') && brackets > 0) --brackets;
    if (symbol == '.') ++dots;
    if (symbol == '\n' || symbol == ',' || symbol == '=') dots = 0;
    if (brackets + dots > max_settings_depth) {
      throw InputError{fmt::format("{}:{}: settings nest at most {} deep", file,
                                   std::ranges::count(text.substr(0, at), '\n') + 1,
                                   max_settings_depth)};
    }
    at = symbol == '#' || symbol == '"' || symbol == '\'' ? end_of_literal(text, at) : at + 1;
  }
}

std::string spelled_out(const toml::node& value) {
  if (const auto* text = value.as_string()) return text->get();
  if (const auto* integer = value.as_integer()) return fmt::format("{}", integer->get());
  if (const auto* real = value.as_floating_point()) return fmt::format("{:#}", real->get());
  std::ostringstream text;
  text << toml::node_view{value};
  return text.str();
}

SettingNode converted(const toml::node& node, std::string_view key, const std::string& file) {
  SettingNode setting{.key = std::string{key},
                      .origin = fmt::format("{}:{}", file, node.source().begin.line)};
  if (const auto* table = node.as_table()) {
    for (const auto& [name, child] : *table) {
      setting.children.push_back(converted(child, name.str(), file));
    }
  } else if (const auto* list = node.as_array()) {
    setting.kind = Kind::list;
    for (const auto& child : *list) setting.children.push_back(converted(child, key, file));
  } else {
    setting.kind = Kind::value;
    setting.text = spelled_out(node);
  }
  return setting;
}

void assign(SettingNode& node, std::string_view path, const SettingNode& value) {
  if (node.kind == Kind::list) {
    if (node.children.empty()) node.children.push_back({.key = node.key, .origin = value.origin});
    std::size_t place = 0;
    const char* digits_end = std::from_chars(path.data(), path.data() + path.size(), place).ptr;
    const std::string_view rest = path.substr(static_cast<std::size_t>(digits_end - path.data()));
    if (rest.size() < path.size() && rest.starts_with('.')) {
      if (place < 1 || place > node.children.size()) {
        throw InputError{fmt::format("{}: the file's [[{}]] tables count from 1 to {}",
                                     value.origin, node.key, node.children.size())};
      }
      assign(node.children[place - 1], rest.substr(1), value);
      return;
    }
    for (SettingNode& element : node.children) assign(element, path, value);
    return;
  }
  if (node.kind != Kind::table) {
    throw InputError{fmt::format("{}: {} is a value, and has no keys", value.origin, node.key)};
  }
  const std::size_t dot = path.find('.');
  const std::string key{path.substr(0, dot)};
  auto child = std::ranges::find(node.children, key, &SettingNode::key);
  if (child == node.children.end()) {
    child = node.children.insert(child, {.key = key, .origin = value.origin});
  }
  if (dot == std::string_view::npos) {
    *child = value;
    child->key = key;
  } else {
    assign(*child, path.substr(dot + 1), value);
  }
}

// An integer is written without quotes if it reads back the same, as a person would write it.
toml::array typed(const std::string& text) {
  std::int64_t integer = 0;
  std::from_chars(text.data(), text.data() + text.size(), integer);
  return fmt::format("{}", integer) == text ? toml::array{integer} : toml::array{text};
}

toml::table as_table(const SettingNode& node);

// toml++ has no value that can hold any node, so an array of one stands in.
toml::array as_node(const SettingNode& node) {
  if (node.kind == Kind::value) return typed(node.text);
  toml::array holder;
  if (node.kind == Kind::table) {
    holder.push_back(as_table(node));
    return holder;
  }
  toml::array list;
  for (const SettingNode& element : node.children) list.push_back(as_node(element)[0]);
  holder.push_back(std::move(list));
  return holder;
}

toml::table as_table(const SettingNode& node) {
  toml::table table;
  for (const SettingNode& child : node.children) table.insert(child.key, as_node(child)[0]);
  return table;
}

}  // namespace

SettingNode parse_toml(const std::string& text, const std::string& name) {
  require_small_text(text, name);
  require_shallow(text, name);
  try {
    return converted(toml::parse(text), "", name);
  } catch (const toml::parse_error& error) {
    const std::size_t line = error.source().begin.line;
    std::string_view rest = text;
    for (std::size_t i = 1; i < line; ++i) rest.remove_prefix(rest.find('\n') + 1);
    const auto quoted = rest.substr(0, std::min<std::size_t>(rest.find_first_of("\r\n"), 80));
    const bool lacks_quotes = error.description().find("redefine") == std::string_view::npos &&
                              quoted.find('=') != std::string_view::npos &&
                              quoted.find_first_of("\"'[{") == std::string_view::npos;
    throw InputError{
        fmt::format("{}:{}: not valid TOML, in '{}': {}{}", name, line, quoted, error.description(),
                    lacks_quotes ? ". Words, addresses and times go in straight quotes" : "")};
  }
}

void apply_override(SettingNode& root, std::string_view assignment, const std::string& origin) {
  const std::size_t equals = assignment.find('=');
  const auto path = boost::algorithm::trim_copy(std::string{assignment.substr(0, equals)});
  if (equals == std::string_view::npos || path.empty()) {
    throw InputError{fmt::format("{}: give key=value, such as job.policy=wait", origin)};
  }
  if (path.find('[') != std::string::npos) {
    throw InputError{
        fmt::format("{}: choose one table by its place, from 1, as in job.2.policy", origin)};
  }
  if (std::cmp_greater(std::ranges::count(path, '.'), max_settings_depth)) {
    throw InputError{fmt::format("an override's keys nest at most {} deep", max_settings_depth)};
  }
  auto text = boost::algorithm::trim_copy(std::string{assignment.substr(equals + 1)});
  if (text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'')) {
    text = text.substr(1, text.size() - 2);
  }
  assign(root, path, {.kind = Kind::value, .origin = origin, .text = text, .is_override = true});
}

std::string to_toml(const SettingNode& root) {
  const toml::table table = as_table(root);
  std::ostringstream text;
  text << toml::toml_formatter{table, toml::format_flags::allow_unicode_strings} << '\n';
  return text.str();
}

}  // namespace triode

#include "triode/platform/formats/json_tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {
namespace {

using Kind = SettingNode::Kind;
using Parser = nlohmann::ordered_json;

// The handler of nlohmann's SAX parser, whose functions return whether to go on.
class JsonTreeBuilder {
 public:
  JsonTreeBuilder(const std::string& text, const std::string& name)
      : size_{text.size()}, stream_{text}, source_{text, name} {}

  SettingNode build() {
    Parser::sax_parse(stream_, this);
    if (!root_) source_.fail(0, "give one JSON object, in braces");
    return std::move(*root_);
  }

  // A key whose value is null counts as absent, but a list must keep its length.
  bool null() { return !is_in_list() || add("null"); }
  static bool binary(Parser::binary_t& /*bytes*/) { return true; }
  bool boolean(bool value) { return add(value ? "true" : "false"); }
  bool number_integer(std::int64_t value) { return add(std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) { return add(std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) { return add(text); }
  bool string(std::string& text) { return add(std::move(text)); }
  bool start_object(std::size_t /*size*/) { return open(Kind::table); }
  bool start_array(std::size_t /*size*/) { return open(Kind::list); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(std::string& text) {
    if (!open_.back().keys.insert(text).second) {
      source_.fail(offset(), fmt::format("the key '{}' is given twice", text.substr(0, 80)));
    }
    key_ = std::move(text);
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Parser::exception& error) {
    const std::string_view text = error.what();
    const std::size_t cause = text.find(": ");
    source_.fail(offset(),
                 fmt::format("not valid JSON: {}",
                             text.substr(cause == std::string_view::npos ? 0 : cause + 2, 160)));
  }

 private:
  struct Open {
    SettingNode node;
    std::set<std::string> keys;
  };

  // The offset of the token's last character. The parser may have read one beyond it.
  std::size_t offset() {
    const auto left =
        static_cast<std::size_t>(std::max<std::streamsize>(stream_.rdbuf()->in_avail(), 0));
    return std::max<std::size_t>(size_ - left, 1) - 1;
  }

  [[nodiscard]] bool is_in_list() const {
    return !open_.empty() && open_.back().node.kind == Kind::list;
  }

  SettingNode entry(Kind kind) {
    return {.kind = kind,
            .key = is_in_list() ? open_.back().node.key.substr(0, 80) : key_,
            .origin = source_.admit(offset(), open_.size())};
  }

  bool add(std::string text) {
    if (!open_.empty())
      open_.back().node.children.emplace_back(entry(Kind::value)).text = std::move(text);
    return true;
  }

  bool open(Kind kind) {
    open_.push_back({entry(kind), {}});
    return true;
  }

  bool close() {
    SettingNode node = std::move(open_.back().node);
    open_.pop_back();
    if (!open_.empty()) {
      open_.back().node.children.push_back(std::move(node));
    } else if (node.kind == Kind::table) {
      root_ = std::move(node);
    }
    return true;
  }

  std::size_t size_;
  std::istringstream stream_;
  TreeSource source_;
  std::vector<Open> open_;
  std::string key_;
  std::optional<SettingNode> root_;
};

}  // namespace

SettingNode parse_json(const std::string& text, const std::string& name) {
  return JsonTreeBuilder{text, name}.build();
}

std::string TreeSource::origin_at(std::size_t offset) {
  offset = std::min(offset, text_.size());
  const auto lines_between = [&](std::size_t from, std::size_t to) {
    return static_cast<std::size_t>(std::ranges::count(text_.substr(from, to - from), '\n'));
  };
  line_ = offset >= counted_ ? line_ + lines_between(counted_, offset)
                             : line_ - lines_between(offset, counted_);
  counted_ = offset;
  return fmt::format("{}:{}", name_, line_);
}

std::string TreeSource::admit(std::size_t offset, std::size_t depth) {
  if (depth > max_tree_depth)
    fail(offset, fmt::format("the file nests at most {} deep", max_tree_depth));
  if (++entries_ > max_tree_entries) {
    fail(offset, fmt::format("the file holds at most {} entries", max_tree_entries));
  }
  return origin_at(offset);
}

void TreeSource::fail(std::size_t offset, std::string_view problem) {
  throw InputError{fmt::format("{}: {}", origin_at(offset), problem)};
}

}  // namespace triode

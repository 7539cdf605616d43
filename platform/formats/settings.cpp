#include "triode/platform/formats/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cctype>
#include <numeric>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/platform/files/whole_file.hpp"
#include "triode/platform/formats/toml_file.hpp"

namespace triode {
namespace {

using Kind = SettingNode::Kind;

std::size_t edit_distance(std::string_view typed, std::string_view known) {
  std::vector<std::size_t> row(known.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : typed) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 0; i < known.size(); ++i) {
      const bool same = std::tolower(static_cast<unsigned char>(letter)) == known[i];
      const std::size_t best = std::min({row[i] + 1, row[i + 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = std::exchange(row[i + 1], best);
    }
  }
  return row.back();
}

template <class Quantity>
Quantity within(Quantity value, Range<Quantity> range) {
  if (value >= range.min && value <= range.max) return value;
  throw InputError{fmt::format("give from {} to {}, not {}", to_string(range.min),
                               to_string(range.max), to_string(value))};
}

}  // namespace

template <class Number>
Number parse_number(std::string_view text, Range<Number> range) {
  const auto number = whole_text_as<Number>(text);
  if (number && *number >= range.min && *number <= range.max) return *number;
  throw InputError{fmt::format("give a {}number from {} to {}, not '{}'",
                               std::integral<Number> ? "whole " : "", range.min, range.max, text)};
}

template std::int64_t parse_number(std::string_view, Range<std::int64_t>);
template std::uint64_t parse_number(std::string_view, Range<std::uint64_t>);
template double parse_number(std::string_view, Range<double>);

void check_version(const Settings& file, std::size_t latest) {
  const auto version = file.count("version", {1, UINT32_MAX});
  if (version.value_or(1) > latest) {
    file.fail("version", fmt::format("this Triode reads version {}; upgrade it", latest));
  }
}

double parse_share(std::string_view text) {
  if (!text.ends_with('%')) return parse_number<double>(text, {0, 1});
  return parse_number<double>(text.substr(0, text.find_last_not_of(" %") + 1), {0, 100}) / 100;
}

std::string suggestion(std::string_view word, std::span<const std::string_view> known) {
  if (known.empty()) return "remove it";
  const auto distance = [&](std::string_view other) {
    return std::ranges::is_permutation(word, other) ? 1 : edit_distance(word, other);
  };
  const std::string_view nearest = std::ranges::min(known, {}, distance);
  if (2 * distance(nearest) <= std::max(word.size(), nearest.size())) {
    return fmt::format("did you mean '{}'?", nearest);
  }
  return fmt::format("use one of: {}", fmt::join(known, ", "));
}

SettingsText SettingsText::read(const std::filesystem::path& path) {
  return {.name = path.string(),
          .text = read_text_file(path, ByteSize{max_settings_bytes}),
          .folder = path.parent_path()};
}

Settings Settings::load(const std::optional<SettingsText>& file,
                        std::span<const std::string> overrides) {
  auto root = std::make_shared<SettingNode>(file ? parse_toml(file->text, file->name)
                                                 : SettingNode{.origin = "settings"});
  for (const std::string& assignment : overrides) {
    apply_override(*root, assignment, "--set " + assignment);
  }
  return Settings{std::move(root), "", file ? file->folder : std::filesystem::path{}};
}

Settings Settings::of(SettingNode tree, std::filesystem::path folder) {
  return Settings{std::make_shared<SettingNode>(std::move(tree)), "", std::move(folder)};
}

Settings Settings::with(std::span<const std::string> overrides, const std::string& flag) const {
  auto copy = std::make_shared<SettingNode>(*node_);
  for (const std::string& assignment : overrides)
    apply_override(*copy, assignment, flag + assignment);
  return Settings{std::move(copy), path_, folder_};
}

bool Settings::is_empty() const { return node_->children.empty(); }

void Settings::allow_only(std::span<const std::string_view> keys) const {
  for (const SettingNode& entry : node_->children) {
    if (std::ranges::find(keys, entry.key) == keys.end()) {
      fail(entry.key, "unknown key; " + suggestion(entry.key, keys));
    }
  }
}

void Settings::require(std::initializer_list<std::string_view> keys) const {
  for (const std::string_view key : keys) {
    if (!has(key)) fail(key, "this key is required; add it");
  }
}

Settings Settings::table(std::string_view key) const {
  if (const SettingNode* node = find(key)) return child(*node);
  return {std::make_shared<SettingNode>(SettingNode{.origin = node_->origin}),
          fmt::format("{}{}.", path_, key), folder_};
}

std::vector<Settings> Settings::tables(std::string_view key) const {
  const SettingNode* node = find(key);
  if (node == nullptr) return {};
  if (node->kind != Kind::list) return {child(*node)};
  std::vector<Settings> all;
  all.reserve(node->children.size());
  for (const SettingNode& element : node->children) all.push_back(child(element));
  return all;
}

std::optional<std::size_t> Settings::count(std::string_view key, Range<std::size_t> range) const {
  return parsed(key, [&](std::string_view text) { return parse_number(text, range); });
}

std::optional<double> Settings::number(std::string_view key, Range<double> range) const {
  return parsed(key, [&](std::string_view text) { return parse_number(text, range); });
}

std::optional<Duration> Settings::duration(std::string_view key, Range<Duration> range) const {
  return parsed(key, [&](std::string_view text) { return within(parse_duration(text), range); });
}

std::optional<ByteSize> Settings::size(std::string_view key, Range<ByteSize> range) const {
  return parsed(key, [&](std::string_view text) { return within(parse_size(text), range); });
}

std::optional<Frequency> Settings::frequency(std::string_view key, Range<Frequency> range) const {
  return parsed(key, [&](std::string_view text) { return within(parse_frequency(text), range); });
}

std::optional<BitRate> Settings::rate(std::string_view key, Range<BitRate> range) const {
  return parsed(key, [&](std::string_view text) { return within(parse_rate(text), range); });
}

std::vector<std::string> Settings::list(std::string_view key) const {
  const SettingNode* node = find(key);
  std::vector<std::string> elements;
  if (node == nullptr) return elements;
  if (node->kind == Kind::table) fail(key, "give a list here, such as [1, 2]");
  for (const SettingNode& element : node->children) {
    if (element.kind != Kind::value) fail(key, "give a list of plain values, such as [1, 2]");
    elements.push_back(element.text);
  }
  const auto is_any_of = [](std::string_view letters) {
    return [letters](char letter) { return letters.find(letter) != std::string_view::npos; };
  };
  if (const auto text = boost::algorithm::trim_copy_if(node->text, is_any_of("[ ]"));
      !text.empty()) {
    boost::algorithm::split(elements, text, is_any_of(","));
    for (std::string& element : elements) boost::algorithm::trim_if(element, is_any_of(" \"'"));
  }
  return elements;
}

void Settings::fail(std::string_view key, std::string_view problem) const {
  const SettingNode* node = find(key);
  const std::string& origin = node != nullptr ? node->origin : node_->origin;
  throw InputError{fmt::format("{}: {}{}: {}", origin, path_, key, problem)};
}

const SettingNode* Settings::find(std::string_view key) const {
  const auto entry = std::ranges::find(node_->children, key, &SettingNode::key);
  return entry == node_->children.end() ? nullptr : &*entry;
}

std::optional<bool> Settings::flag(std::string_view key) const {
  return choice(key, std::to_array<Keyword<bool>>({{"true", true}, {"false", false}}));
}

std::filesystem::path Settings::file_named_by(const SettingNode& value) const {
  return value.is_override ? std::filesystem::path{value.text} : folder_ / value.text;
}

std::optional<std::filesystem::path> Settings::path(std::string_view key) const {
  return text(key) ? std::optional{file_named_by(*find(key))} : std::nullopt;
}

SettingNode Settings::tree(const Relocate& relocate) const {
  SettingNode copy = *node_;
  const auto visit = [&](const auto& self, SettingNode& node) -> void {
    for (SettingNode& child : node.children) self(self, child);
    if (node.kind != Kind::value) return;
    if (const auto moved = relocate(node, file_named_by(node))) node.text = moved->string();
  };
  visit(visit, copy);
  return copy;
}

std::optional<std::string> Settings::text(std::string_view key) const {
  const SettingNode* node = find(key);
  if (node == nullptr) return std::nullopt;
  if (node->kind != Kind::value) fail(key, "give one value here, not a table or a list");
  return node->text;
}

Settings Settings::child(const SettingNode& node) const {
  if (node.kind != Kind::table) {
    fail(node.key, fmt::format("give a table here, under a heading such as [{}]", node.key));
  }
  return {{node_, &node}, fmt::format("{}{}.", path_, node.key), folder_};
}

}  // namespace triode

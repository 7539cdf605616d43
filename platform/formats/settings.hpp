// Typed, range-checked access to a settings file and its `--set` overrides.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

struct SettingNode;

// The values that a setting may take, both ends included.
template <class T>
struct Range {
  T min;
  T max;
};

inline constexpr Range<BitRate> rate_range{BitRate{1000}, BitRate{100'000'000'000'000}};

// A keyword in a settings file, and the value that it stands for.
template <class T>
struct Keyword {
  std::string_view word;
  T value;
};

struct SettingsText {
  // Throws an InputError.
  static SettingsText read(const std::filesystem::path& path);

  std::string name;  // for messages
  std::string text;
  std::filesystem::path folder;  // relative paths in the text start here
};

// One table of a settings file. A getter returns nothing for an absent key. For a bad value it
// throws an InputError that gives the file, the line and the key.
class Settings {
 public:
  // With no file, there are only the overrides: each is "key=value".
  static Settings load(const std::optional<SettingsText>& file,
                       std::span<const std::string> overrides);

  // From a file of another format, whose relative paths start at `folder`.
  static Settings of(SettingNode tree, std::filesystem::path folder = {});

  // A copy of this table, with more overrides. An error quotes the override, with `flag` before it.
  [[nodiscard]] Settings with(std::span<const std::string> overrides,
                              const std::string& flag = "") const;

  // Refuses any other key, and suggests the nearest of these.
  void allow_only(std::span<const std::string_view> keys) const;
  void allow_only(std::initializer_list<std::string_view> keys) const {
    allow_only(std::span{keys});
  }
  void require(std::initializer_list<std::string_view> keys) const;
  [[nodiscard]] bool is_empty() const;
  [[nodiscard]] bool has(std::string_view key) const { return find(key) != nullptr; }

  // An absent table is an empty one.
  [[nodiscard]] Settings table(std::string_view key) const;
  [[nodiscard]] std::vector<Settings> tables(std::string_view key) const;

  [[nodiscard]] std::optional<std::size_t> count(std::string_view key,
                                                 Range<std::size_t> range) const;
  [[nodiscard]] std::optional<double> number(std::string_view key, Range<double> range) const;
  [[nodiscard]] std::optional<Duration> duration(std::string_view key, Range<Duration> range) const;
  [[nodiscard]] std::optional<ByteSize> size(std::string_view key, Range<ByteSize> range) const;

  [[nodiscard]] std::optional<Frequency> frequency(std::string_view key,
                                                   Range<Frequency> range) const;
  [[nodiscard]] std::optional<BitRate> rate(std::string_view key, Range<BitRate> range) const;
  [[nodiscard]] std::optional<bool> flag(std::string_view key) const;
  [[nodiscard]] std::optional<std::string> text(std::string_view key) const;
  // A path in a file is relative to that file's folder, and one in an override to the current
  // folder.
  [[nodiscard]] std::optional<std::filesystem::path> path(std::string_view key) const;
  // The elements of a list, as text. An override gives them with commas between.
  [[nodiscard]] std::vector<std::string> list(std::string_view key) const;

  // Runs `action`, and adds the key's file, line and name to any InputError that it throws.
  template <std::invocable Action>
  // NOLINTNEXTLINE(modernize-use-nodiscard): it may be void
  auto blaming(std::string_view key, Action action) const {
    try {
      return action();
    } catch (const InputError& error) {
      fail(key, error.what());
    }
  }

  // Reads the key's text with `parse`, which throws an InputError to refuse it.
  template <std::invocable<std::string_view> Parse>
  [[nodiscard]] auto parsed(std::string_view key, Parse parse) const
      -> std::optional<decltype(parse(key))> {
    const auto value = text(key);
    if (!value) return std::nullopt;
    return blaming(key, [&] { return parse(*value); });
  }

  // The same for each element of a list.
  template <std::invocable<std::string_view> Parse>
  [[nodiscard]] auto parsed_list(std::string_view key, Parse parse) const {
    const std::vector<std::string> texts = list(key);
    std::vector<decltype(parse(key))> values(texts.size());
    blaming(key, [&] { std::ranges::transform(texts, values.begin(), parse); });
    return values;
  }

  template <class T, std::size_t N>
  [[nodiscard]] std::optional<T> choice(std::string_view key,
                                        const std::array<Keyword<T>, N>& choices) const {
    return parsed(key, [&](std::string_view word) { return choose(word, choices); });
  }

  [[noreturn]] void fail(std::string_view key, std::string_view problem) const;

  // tree() calls this for each value, with the file that the value would name if it were a path. If
  // it returns a path, that replaces the value.
  using Relocate = std::function<std::optional<std::filesystem::path>(
      const SettingNode& value, const std::filesystem::path& file)>;
  // A copy of this table's tree, overrides included.
  [[nodiscard]] SettingNode tree(const Relocate& relocate) const;

 private:
  Settings(std::shared_ptr<const SettingNode> node, std::string path, std::filesystem::path folder)
      : node_{std::move(node)}, path_{std::move(path)}, folder_{std::move(folder)} {}

  [[nodiscard]] std::filesystem::path file_named_by(const SettingNode& value) const;

  [[nodiscard]] const SettingNode* find(std::string_view key) const;
  [[nodiscard]] Settings child(const SettingNode& node) const;

  std::shared_ptr<const SettingNode> node_;
  std::string path_;  // such as "job."
  std::filesystem::path folder_;
};

// Whether the name of a program, a policy or a plan is a file's path, and not a built-in name.
inline bool looks_like_a_path(std::string_view name) {
  return name.find_first_of("/.") != std::string_view::npos;
}

// Refuses a file whose `version` is later than `latest`.
void check_version(const Settings& file, std::size_t latest);

// For std::int64_t, std::uint64_t and double. Throws an InputError.
template <class Number>
Number parse_number(std::string_view text, Range<Number> range);

// From 0 to 1: "0.01" or "1%". Throws an InputError.
double parse_share(std::string_view text);

// "did you mean 'x'?" if one of `known` is close to `word`, and otherwise a list of them all.
std::string suggestion(std::string_view word, std::span<const std::string_view> known);

// Calls `parse`, and puts the flag's name before any InputError that it throws.
template <class Parse>
auto parse_flag(std::string_view flag, std::string_view text, Parse parse) {
  try {
    return parse(text);
  } catch (const InputError& error) {
    throw InputError{std::string{flag} + ": " + error.what()};
  }
}

// What `word` stands for. Throws an InputError that suggests another.
template <class T, std::size_t N>
T choose(std::string_view word, const std::array<Keyword<T>, N>& choices) {
  std::vector<std::string_view> words;
  for (const Keyword<T>& choice : choices) {
    if (choice.word == word) return choice.value;
    words.push_back(choice.word);
  }
  throw InputError{"'" + std::string{word} + "' is unknown; " + suggestion(word, words)};
}

template <class T, std::size_t N>
std::string_view word_for(T value, const std::array<Keyword<T>, N>& choices) {
  return std::ranges::find(choices, value, &Keyword<T>::value)->word;
}

}  // namespace triode

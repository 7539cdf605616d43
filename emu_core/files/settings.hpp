#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <filesystem>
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
  T least;
  T most;
};

// A word of a settings file, and what it stands for.
template <class T>
struct Choice {
  std::string_view word;
  T value;
};

struct SettingsText {
  // Throws an InputError.
  static SettingsText read(const std::filesystem::path& path);

  std::string name;  // for messages
  std::string text;
};

// One table of a settings file. A getter returns nothing for an absent key. For a bad value it
// throws an InputError that gives the file, the line and the key.
class Settings {
 public:
  // With no file, there are only the overrides: each is "key=value".
  static Settings load(const std::optional<SettingsText>& file,
                       std::span<const std::string> overrides);

  // A copy of this table, with more overrides. An error blames the override alone.
  [[nodiscard]] Settings with(std::span<const std::string> overrides) const;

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
  // The elements of a list, as text. An override gives them with commas between.
  [[nodiscard]] std::vector<std::string> list(std::string_view key) const;

  // Reads the key's text with `parse`, which throws an InputError to refuse it.
  template <std::invocable<std::string_view> Parse>
  [[nodiscard]] auto parsed(std::string_view key, Parse parse) const
      -> std::optional<decltype(parse(key))> {
    const auto value = spelling(key);
    if (!value) return std::nullopt;
    try {
      return parse(*value);
    } catch (const InputError& error) {
      fail(key, error.what());
    }
  }

  template <class T, std::size_t N>
  [[nodiscard]] std::optional<T> choice(std::string_view key,
                                        const std::array<Choice<T>, N>& choices) const {
    return parsed(key, [&](std::string_view word) { return choose(word, choices); });
  }

  [[noreturn]] void fail(std::string_view key, std::string_view problem) const;

 private:
  Settings(std::shared_ptr<const SettingNode> node, std::string path)
      : node_{std::move(node)}, path_{std::move(path)} {}

  [[nodiscard]] const SettingNode* find(std::string_view key) const;
  [[nodiscard]] std::optional<std::string> spelling(std::string_view key) const;
  [[nodiscard]] Settings child(const SettingNode& node) const;

  std::shared_ptr<const SettingNode> node_;
  std::string path_;  // such as "job."
};

// For std::int64_t, std::uint64_t and double. Throws an InputError.
template <class Number>
Number parse_number(std::string_view text, Range<Number> range);

// "did you mean 'x'?" if one of `known` is close to `word`, and otherwise a list of them all.
std::string suggestion(std::string_view word, std::span<const std::string_view> known);

// What `word` stands for. Throws an InputError that suggests another.
template <class T, std::size_t N>
T choose(std::string_view word, const std::array<Choice<T>, N>& choices) {
  std::vector<std::string_view> words;
  for (const Choice<T>& choice : choices) {
    if (choice.word == word) return choice.value;
    words.push_back(choice.word);
  }
  throw InputError{"'" + std::string{word} + "' is unknown; " + suggestion(word, words)};
}

template <class T, std::size_t N>
std::string_view word_for(T value, const std::array<Choice<T>, N>& choices) {
  return std::ranges::find(choices, value, &Choice<T>::value)->word;
}

}  // namespace triode

// Writes structs as JSON, and reads them back. nlohmann's library does the parsing and the
// printing, behind this header, because its own is slow to compile.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "triode/emu_core/id.hpp"
#include "triode/platform/formats/report.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode {

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <class... Of, template <class...> class Template>
inline constexpr bool is_a<Template<Of...>, Template> = true;

// Refers to one value in a document, which lasts for as long as any Json refers to it. Adding to an
// object or an array invalidates those that refer to its other values.
class Json {
 public:
  // A new document, which is null.
  Json();
  // Nothing, unless the text is a JSON object. Anything nested over 16 deep is dropped.
  static std::optional<Json> parse(std::string_view text);

  // Bytes that are not UTF-8, as a user's names may hold, become U+FFFD.
  [[nodiscard]] std::string text(int indent = -1, bool as_ascii = false) const;

  // These two add a value, unless the key is there already.
  Json operator[](std::string_view key) const;
  [[nodiscard]] Json append() const;
  void make_array() const;
  void make_object() const;
  [[nodiscard]] std::optional<Json> find(std::string_view key) const;

  // set() and as() take scalars, ids, durations (as nanoseconds), optionals, vectors, maps from
  // text, enums that have a words_of(), and structs that have TRIODE_JSON_FIELDS. A struct adds its
  // members to any that are there. Reading throws a RunError if a key is missing or holds another
  // type.
  template <class T>
  void set(const T& value) const;
  template <class T>
  [[nodiscard]] T as() const;

 private:
  explicit Json(std::shared_ptr<void> value) : value_{std::move(value)} {}

  [[noreturn]] void fail(std::string_view expected) const;
  // Removes the first key from a TRIODE_JSON_FIELDS list, and returns it.
  static std::string_view take_key(std::string_view& keys);
  void set_scalar(const JsonScalar& scalar) const;
  [[nodiscard]] bool is_null() const;
  [[nodiscard]] JsonScalar scalar() const;
  [[nodiscard]] Json at(std::string_view key) const;
  [[nodiscard]] std::vector<Json> elements() const;
  [[nodiscard]] std::vector<std::string> keys() const;

  template <class T>
  [[nodiscard]] T scalar_as() const {
    const JsonScalar given = scalar();
    if constexpr (std::integral<T> && !std::same_as<T, bool>) {
      const auto* number = std::get_if<std::uint64_t>(&given);
      if (number == nullptr || !std::in_range<T>(*number)) fail("a count");
      return static_cast<T>(*number);
    } else {
      if (!std::holds_alternative<T>(given)) fail("of the right type");
      return std::get<T>(given);
    }
  }

  template <class T>
  void set_member(std::string_view key, const T& member) const {
    if constexpr (is_a<T, Inlined>) {
      if (member) set(*member);
    } else if constexpr (is_a<T, Omittable>) {
      if (member) (*this)[key].set(*member);
    } else if constexpr (requires { member.write_into(*this); }) {
      member.write_into(*this);
    } else {
      (*this)[key].set(member);
    }
  }

  template <class T>
  void get_member(std::string_view key, T& member) const {
    if constexpr (is_a<T, Inlined>) {
      std::string_view its_keys = T::value_type::json_keys;
      if (find(take_key(its_keys))) member.emplace(as<typename T::value_type>());
    } else if constexpr (is_a<T, Omittable>) {
      if (const auto found = find(key)) member.emplace(found->as<typename T::value_type>());
    } else if constexpr (requires { member.read_from(*this); }) {
      member.read_from(*this);
    } else {
      member = at(key).as<T>();
    }
  }

  std::shared_ptr<void> value_;
};

template <class T>
void Json::set(const T& value) const {
  if constexpr (requires { value.json_fields(); }) {
    std::string_view left = T::json_keys;
    std::apply([&](const auto&... members) { (set_member(take_key(left), members), ...); },
               value.json_fields());
  } else if constexpr (requires { value.write_into(*this); }) {
    value.write_into(*this);
  } else if constexpr (std::is_enum_v<T>) {
    set(word_for(value, words_of(value)));
  } else if constexpr (std::convertible_to<T, std::string_view>) {
    set_scalar(std::string{value});
  } else if constexpr (std::convertible_to<T, JsonScalar>) {
    set_scalar(value);
  } else if constexpr (std::integral<T>) {
    set_scalar(std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>{value});
  } else if constexpr (std::same_as<T, Duration>) {
    set(value.count());
  } else if constexpr (is_a<T, Id>) {
    set(value.value());
  } else if constexpr (is_a<T, std::optional>) {
    if (value) set(*value);
  } else if constexpr (is_a<typename T::value_type, std::pair>) {
    make_object();
    for (const auto& [key, member] : value) (*this)[key].set(member);
  } else {
    make_array();
    for (const auto& element : value) append().set(element);
  }
}

template <class T>
T Json::as() const {
  T value{};
  if constexpr (requires { value.json_fields(); }) {
    std::string_view left = T::json_keys;
    std::apply([&](auto&... members) { (get_member(take_key(left), members), ...); },
               value.json_fields());
  } else if constexpr (std::is_enum_v<T>) {
    value = choose(as<std::string>(), words_of(value));
  } else if constexpr (std::same_as<T, JsonScalar>) {
    value = scalar();
  } else if constexpr (std::same_as<T, std::string> || std::is_arithmetic_v<T>) {
    value = scalar_as<T>();
  } else if constexpr (std::same_as<T, Duration> || is_a<T, Id>) {
    value = T{as<Duration::rep>()};
  } else if constexpr (is_a<T, std::optional>) {
    if (!is_null()) value.emplace(as<typename T::value_type>());
  } else if constexpr (is_a<typename T::value_type, std::pair>) {
    for (const std::string& key : keys())
      value.insert(value.end(), {key, at(key).as<typename T::value_type::second_type>()});
  } else {
    for (const Json& element : elements()) value.push_back(element.as<typename T::value_type>());
  }
  return value;
}

template <class T>
std::string to_json_text(const T& value, int indent = -1) {
  const Json json;
  json.set(value);
  return json.text(indent);
}

// A report as JSON: the format's `version`, and then the report's members.
template <class Report>
Json report_json(const Report& report) {
  Json json;
  json["version"].set(report_version);
  json.set(report);
  return json;
}

}  // namespace triode

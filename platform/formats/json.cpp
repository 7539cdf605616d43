#include "triode/platform/formats/json.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace triode {
namespace {

using Document = nlohmann::ordered_json;

Document& document_of(const std::shared_ptr<void>& value) {
  return *static_cast<Document*>(value.get());
}

}  // namespace

Json::Json() : value_{std::make_shared<Document>()} {}

std::optional<Json> Json::parse(std::string_view text) {
  // Deeper nesting is dropped as it is read, so that nothing recurses on it afterwards.
  const auto is_shallow = [](int depth, auto, auto&) { return depth <= 16; };
  auto document = std::make_shared<Document>(Document::parse(text, is_shallow, false));
  if (!document->is_object()) return std::nullopt;
  return Json{std::move(document)};
}

std::string Json::text(int indent, bool as_ascii) const {
  return document_of(value_).dump(indent, ' ', as_ascii, Document::error_handler_t::replace);
}

Json Json::operator[](std::string_view key) const {
  return Json{{value_, &document_of(value_)[std::string{key}]}};
}

Json Json::append() const { return Json{{value_, &document_of(value_).emplace_back()}}; }

std::optional<Json> Json::find(std::string_view key) const {
  return document_of(value_).contains(key) ? std::optional{(*this)[key]} : std::nullopt;
}

Json Json::at(std::string_view key) const {
  if (!document_of(value_).contains(key))
    throw RunError{fmt::format("the key '{}' is missing", key)};
  return (*this)[key];
}

void Json::fail(std::string_view expected) const {
  throw RunError{fmt::format("{:.40} is not {}", text(), expected)};
}

std::string_view Json::take_key(std::string_view& keys) {
  keys.remove_prefix(keys.find_first_not_of(", "));
  const std::string_view name = keys.substr(0, keys.find(','));
  keys.remove_prefix(name.size());
  return name.substr(0, name.find_last_not_of('_') + 1);
}

void Json::set_scalar(const JsonScalar& scalar) const {
  const auto assign = [&]<class T>(const T& content) {
    if constexpr (!std::same_as<T, std::monostate>) document_of(value_) = content;
  };
  std::visit(assign, scalar);
}

void Json::make_array() const { document_of(value_) = Document::array(); }

void Json::make_object() const { document_of(value_) = Document::object(); }

bool Json::is_null() const { return document_of(value_).is_null(); }

JsonScalar Json::scalar() const {
  const Document& value = document_of(value_);
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_unsigned()) return value.get<std::uint64_t>();
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_number()) return value.get<double>();
  if (value.is_string()) return value.get<std::string>();
  return {};
}

std::vector<Json> Json::elements() const {
  if (!document_of(value_).is_array()) fail("a list");
  std::vector<Json> all;
  for (Document& element : document_of(value_)) all.push_back(Json{{value_, &element}});
  return all;
}

std::vector<std::string> Json::keys() const {
  if (!document_of(value_).is_object()) fail("an object");
  std::vector<std::string> all;
  for (const auto& member : document_of(value_).items()) all.push_back(member.key());
  return all;
}

}  // namespace triode

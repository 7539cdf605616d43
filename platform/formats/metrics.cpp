#include "triode/platform/formats/metrics.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace triode {
namespace {

std::string escaped_label(const std::string& text) {
  std::string escaped;
  // The JSON writer replaces bytes that are not UTF-8, for which Prometheus would refuse the whole
  // page.
  for (const char letter : nlohmann::ordered_json::parse(to_json_text(text)).get<std::string>()) {
    if (letter == '\\' || letter == '"' || letter == '\n') escaped += '\\';
    escaped += letter == '\n' ? 'n' : letter;
  }
  return escaped;
}

}  // namespace

void Metrics::add_sample(const std::string& name, std::string_view help, const Labels& labels,
                         std::string_view value) {
  if (value == "null") return;
  std::string& family = families_[name];
  if (family.empty()) {
    family = fmt::format("# HELP triode_{0} {1}\n# TYPE triode_{0} {2}\n", name, help,
                         name.ends_with("_total") ? "counter" : "gauge");
  }
  std::string list;
  for (const auto& [label, text] : labels)
    list += fmt::format("{}{}=\"{}\"", list.empty() ? "{" : ",", label, escaped_label(text));
  family += fmt::format("triode_{}{}{} {}\n", name, list, list.empty() ? "" : "}", value);
}

std::string Metrics::text() const {
  std::string all;
  for (const auto& [name, family] : families_) all += family;
  return all;
}

}  // namespace triode

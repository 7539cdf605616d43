// Writes metrics in Prometheus's text format.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "triode/platform/formats/json.hpp"

namespace triode {

class Metrics {
 public:
  using Labels = NamedValues<std::string>;

  // The name gets the prefix `triode_`. By Prometheus's custom, that of a counter ends in `_total`.
  template <class Number>
  void add(const std::string& name, std::string_view help, const Labels& labels, Number value) {
    add_sample(name, help, labels, to_json_text(value));
  }

  // A sample for each entry, whose key is the value of one more label.
  template <class Counts>
  void add_each(const std::string& name, std::string_view help, Labels labels,
                const std::string& label, const Counts& counts) {
    labels.emplace_back(label, "");
    for (const auto& [key, count] : counts) {
      labels.back().second = key;
      add(name, help, labels, count);
    }
  }

  [[nodiscard]] std::string text() const;

 private:
  void add_sample(const std::string& name, std::string_view help, const Labels& labels,
                  std::string_view value);

  std::map<std::string, std::string> families_;  // the format wants each metric's samples together
};

}  // namespace triode

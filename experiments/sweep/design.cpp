#include "triode/experiments/sweep/design.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <set>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {

SweepAxis SweepAxis::parse(std::string_view text) {
  const std::size_t equals = text.find('=');
  SweepAxis axis{.key = boost::algorithm::trim_copy(std::string{text.substr(0, equals)}),
                 .values = {""}};
  if (equals == std::string_view::npos || axis.key.empty()) {
    throw InputError{
        fmt::format("give KEY=A,B,..., such as job.policy=wait,timer, not '{}'", text)};
  }
  if (std::ranges::count(axis.keys(), "seed") > 0)
    throw InputError{"seeds are varied with --seeds"};
  int depth = 0;
  for (const char letter : text.substr(equals + 1)) {
    depth += static_cast<int>(letter == '[') - static_cast<int>(letter == ']');
    if (letter == ',' && depth == 0) {
      axis.values.emplace_back();
    } else {
      axis.values.back() += letter;
    }
  }
  for (std::string& value : axis.values) boost::algorithm::trim(value);
  for (const std::string& value : axis.values) {
    if (value.empty()) throw InputError{fmt::format("'{}' has an empty value", text)};
    if (std::ranges::count(axis.values, value) > 1) {
      throw InputError{fmt::format("'{}' has {} twice", text, value)};
    }
  }
  return axis;
}

std::vector<std::string> SweepAxis::keys() const {
  std::vector<std::string> all;
  boost::algorithm::split(all, key, [](char letter) { return letter == '+'; });
  return all;
}

std::vector<Point> SweepDesign::points() const {
  std::size_t runs = seeds;
  std::set<std::string> varied;
  for (const SweepAxis& axis : axes) {
    for (const std::string& key : axis.keys()) {
      if (!varied.insert(key).second)
        throw InputError{fmt::format("{} is varied twice; give all its values at once", key)};
    }
    runs = std::min(runs, max_runs + 1) * axis.values.size();
  }
  if (runs > max_runs) {
    throw InputError{
        fmt::format("a sweep has at most {} runs; vary less, or use fewer seeds", max_runs)};
  }
  std::vector<Point> all{Point{}};
  for (const SweepAxis& axis : axes) {
    std::vector<Point> longer;
    for (const Point& point : all) {
      for (const std::string& value : axis.values) longer.emplace_back(point).push_back(value);
    }
    all = std::move(longer);
  }
  return all;
}

std::vector<std::string> SweepDesign::overrides_for(const Point& point) const {
  std::vector<std::string> overrides;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    for (const std::string& key : axes[i].keys()) overrides.push_back(key + '=' + point.at(i));
  }
  return overrides;
}

}  // namespace triode

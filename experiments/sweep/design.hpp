// Which runs a sweep is made of.
#pragma once

#include "triode/platform/formats/json_fields.hpp"

namespace triode {

struct SweepAxis {
  // Takes "key=a,b,c". A value in brackets, as a list is, may hold commas. Throws an InputError.
  static SweepAxis parse(std::string_view text);
  // Keys that are joined by a plus take each value together.
  [[nodiscard]] std::vector<std::string> keys() const;

  std::string key;
  std::vector<std::string> values;
  TRIODE_JSON_FIELDS(key, values)
};

// A value of each axis.
using Point = std::vector<std::string>;

struct SweepDesign {
  static constexpr std::size_t max_runs = 100'000;

  // Every combination, with the last axis changing fastest. Throws an InputError.
  [[nodiscard]] std::vector<Point> points() const;
  // As "key=value".
  [[nodiscard]] std::vector<std::string> overrides_for(const Point& point) const;

  std::vector<SweepAxis> axes;
  std::size_t seeds = 1;
};

}  // namespace triode

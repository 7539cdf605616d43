// Public header.
//
// The numbers that an app or a policy records of itself. They reach the run's report, and a sweep's
// tables. A name is 1 to 64 letters, digits, hyphens, underscores or dots, and belongs to one kind
// of measure. A bad name, or a number that is not finite, is a std::invalid_argument.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace triode {

class Measures {
 public:
  static constexpr std::size_t max_names = 256;
  static constexpr std::size_t max_samples_kept = 65'536;

  struct Distribution {
    std::uint64_t count = 0;
    double sum = 0, min = 0, max = 0;
    // All of the samples, or a uniform choice of them once there are too many to keep.
    std::vector<double> kept;
  };
  template <class T>
  using ByName = std::map<std::string, T, std::less<>>;

  // Adds to a count, which starts at zero.
  void count(std::string_view name, std::uint64_t amount = 1) { entry(counts_, name) += amount; }
  // Sets a value. The last one stands.
  void set(std::string_view name, double value);
  // Adds a sample to a distribution.
  void sample(std::string_view name, double value);

  [[nodiscard]] const ByName<std::uint64_t>& counts() const { return counts_; }
  [[nodiscard]] const ByName<double>& values() const { return values_; }
  [[nodiscard]] const ByName<Distribution>& distributions() const { return distributions_; }
  [[nodiscard]] std::size_t size() const {
    return counts_.size() + values_.size() + distributions_.size();
  }

 private:
  template <class T>
  T& entry(ByName<T>& all, std::string_view name) {
    if (const auto found = all.find(name); found != all.end()) return found->second;
    require_room_for(name);
    return all[std::string{name}];
  }
  void require_room_for(std::string_view name) const;

  ByName<std::uint64_t> counts_;
  ByName<double> values_;
  ByName<Distribution> distributions_;
};

}  // namespace triode

#include "triode/platform/formats/measures_report.hpp"

#include <algorithm>
#include <numeric>

namespace triode {
namespace {

MeasuresReport::Distribution pooled(const std::vector<const MeasuresRecord::Samples*>& parts) {
  MeasuresReport::Distribution all{.min = parts.front()->min, .max = parts.front()->max};
  // Each sample that was kept stands for an equal share of its part.
  std::vector<std::pair<double, double>> weighted;
  for (const auto* part : parts) {
    all.count += part->count;
    all.mean += part->sum;
    all.min = std::min(all.min, part->min);
    all.max = std::max(all.max, part->max);
    const double weight = static_cast<double>(part->count) / static_cast<double>(part->kept.size());
    for (const double sample : part->kept) weighted.emplace_back(sample, weight);
  }
  all.mean /= static_cast<double>(all.count);
  std::ranges::sort(weighted);
  const auto percentile = [&](double percent) {
    double seen = 0;
    for (const auto& [sample, weight] : weighted) {
      seen += weight;
      if (100 * seen >= percent * static_cast<double>(all.count)) return sample;
    }
    return all.max;
  };
  all.p50 = percentile(50);
  all.p90 = percentile(90);
  all.p99 = percentile(99);
  return all;
}

}  // namespace

MeasuresRecord MeasuresRecord::of(const Measures& measures) {
  MeasuresRecord record{.counts = measures.counts(), .values = measures.values()};
  for (const auto& [name, all] : measures.distributions())
    record.distributions[name] = {all.count, all.sum, all.min, all.max, all.kept};
  return record;
}

MeasuresReport MeasuresReport::of(std::span<const MeasuresRecord> records) {
  MeasuresReport report;
  Measures::ByName<std::vector<double>> values;
  Measures::ByName<std::vector<const MeasuresRecord::Samples*>> samples;
  for (const MeasuresRecord& record : records) {
    for (const auto& [name, count] : record.counts) report.counts[name] += count;
    for (const auto& [name, value] : record.values) values[name].push_back(value);
    for (const auto& [name, part] : record.distributions) samples[name].push_back(&part);
  }
  for (const auto& [name, all] : values) {
    report.values[name] =
        std::accumulate(all.begin(), all.end(), 0.0) / static_cast<double>(all.size());
  }
  for (const auto& [name, parts] : samples) report.distributions[name] = pooled(parts);
  return report;
}

}  // namespace triode

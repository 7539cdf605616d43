#include "triode/photonics/serving/serving_report.hpp"

#include <utility>

namespace triode {
namespace {

using photonics::Accelerator;
using photonics::ServingStudy;

ServingReport::LoadPoint point_report(const ServingStudy& study, const Accelerator& accelerator,
                                      BitRate load) {
  const photonics::ServingOutcome outcome = study.serve(accelerator, load);
  std::vector<double> all_times;
  double joules = 0;
  NamedValues<double> by_model;
  for (std::size_t index = 0; index < study.models.size(); ++index) {
    const photonics::ModelShape& model = study.models[index];
    const auto count = static_cast<double>(outcome.serve_times[index].size());
    double sum = 0;
    for (const photonics::Seconds time : outcome.serve_times[index]) {
      sum += all_times.emplace_back(1000 * time.count());
    }
    if (count > 0) by_model.emplace_back(model.name, sum / count);
    joules += count * accelerator.energy_of(model).count;
  }
  const auto requests = static_cast<double>(all_times.size());
  return {.accelerator = accelerator.name,
          .load_mbps = static_cast<double>(load.bits_per_second) / 1e6,
          .requests_per_second = study.requests_a_second(load),
          .utilisation = study.utilisation(accelerator, load),
          .serve_ms = TimeSummary::of(std::move(all_times)),
          .serve_ms_by_model = by_model,
          .energy_j = joules / requests,
          .always_on_energy_j = accelerator.power.count * outcome.span.count() / requests};
}

// Models have equal weight, so a small one that queues behind large ones raises the mean a lot.
// Every accelerator gets the same requests, so both lists name the same models.
double mean_ratio(const NamedValues<double>& times, const NamedValues<double>& base) {
  double sum = 0;
  for (std::size_t i = 0; i < times.size(); ++i) sum += times[i].second / base.at(i).second;
  return sum / static_cast<double>(times.size());
}

}  // namespace

ServingReport ServingReport::of(const ServingStudy& study,
                                const std::function<void(double)>& on_progress) {
  ServingReport report{.requests = study.requests, .runs = study.runs, .seed = study.seed};
  for (const photonics::ModelShape& model : study.models) {
    report.models.push_back({model.name, model.multiplications()});
    for (const Accelerator& each : study.accelerators)
      report.models.back().energy_j.emplace_back(each.name, each.energy_of(model).count);
  }
  for (const BitRate load : study.loads) {
    const std::size_t base = report.points.size();
    for (const Accelerator& accelerator : study.accelerators) {
      LoadPoint& point = report.points.emplace_back(point_report(study, accelerator, load));
      point.ratio = mean_ratio(point.serve_ms_by_model, report.points[base].serve_ms_by_model);
      on_progress(static_cast<double>(report.points.size()) /
                  static_cast<double>(study.loads.size() * study.accelerators.size()));
    }
  }
  return report;
}

}  // namespace triode

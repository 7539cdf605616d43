#include <nlohmann/json.hpp>

#include "triode/tools/inference/reports.hpp"
#include "triode/tools/report/training_report.hpp"

namespace triode {
namespace {

using photonics::Accelerator;
using photonics::ServingStudy;

Report point_report(const ServingStudy& study, const Accelerator& accelerator, BitRate load) {
  const photonics::ServingOutcome outcome = study.serve(accelerator, load);
  std::vector<double> all_times;
  double joules = 0;
  Report by_model = Report::object();
  for (std::size_t index = 0; index < study.models.size(); ++index) {
    const photonics::ModelShape& model = study.models[index];
    const auto count = static_cast<double>(outcome.serve_times[index].size());
    double sum = 0;
    for (const photonics::Seconds time : outcome.serve_times[index]) {
      sum += all_times.emplace_back(1000 * time.count());
    }
    if (count > 0) by_model[model.name] = sum / count;
    joules += count * accelerator.energy_of(model).count;
  }
  const auto requests = static_cast<double>(all_times.size());
  return {{"accelerator", accelerator.name},
          {"load_mbps", static_cast<double>(load.bits_per_second) / 1e6},
          {"requests_per_second", study.requests_a_second(load)},
          {"utilisation", study.utilisation(accelerator, load)},
          {"serve_ms", time_summary(std::move(all_times))},
          {"serve_ms_by_model", by_model},
          {"energy_j", joules / requests},
          {"always_on_energy_j", accelerator.power.count * outcome.span.count() / requests}};
}

// Each model counts alike, so a small one that waits behind large ones counts for much.
double mean_ratio(const Report& times, const Report& base) {
  double sum = 0;
  for (const auto& [model, time] : times.items())
    sum += time.get<double>() / base.at(model).get<double>();
  return sum / static_cast<double>(times.size());
}

}  // namespace

Report serving_report(const ServingStudy& study, const std::function<void(double)>& on_progress) {
  Report models = Report::array();
  for (const photonics::ModelShape& model : study.models) {
    Report energies = Report::object();
    for (const Accelerator& each : study.accelerators)
      energies[each.name] = each.energy_of(model).count;
    models.push_back({{"name", model.name},
                      {"multiplications", model.multiplications()},
                      {"energy_j", energies}});
  }
  Report points = Report::array();
  for (const BitRate load : study.loads) {
    const std::size_t base = points.size();
    for (const Accelerator& accelerator : study.accelerators) {
      points.push_back(point_report(study, accelerator, load));
      const double ratio =
          mean_ratio(points.back().at("serve_ms_by_model"), points[base].at("serve_ms_by_model"));
      points.back()["ratio"] = ratio;
      on_progress(static_cast<double>(points.size()) /
                  static_cast<double>(study.loads.size() * study.accelerators.size()));
    }
  }
  Report report = new_report();
  report.update({{"requests", study.requests},
                 {"runs", study.runs},
                 {"seed", study.seed},
                 {"models", models},
                 {"points", points}});
  return report;
}

}  // namespace triode

#include "triode/tools/inference/infer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "triode/emu_core/files/safe_file.hpp"
#include "triode/tools/inference/transports.hpp"
#include "triode/tools/report/training_report.hpp"
#include "triode/tools/switch/outputs.hpp"

namespace triode {
namespace {

struct DataSet {
  explicit DataSet(const InferPlan& plan)
      : images{photonics::Images::read(*InputStream::open(plan.images))} {
    if (images.size > photonics::DenseModel::most_inputs) {
      throw InputError{fmt::format("{}: an image has {} values, and a request at most {}",
                                   plan.images, images.size, photonics::DenseModel::most_inputs)};
    }
    if (plan.labels) labels = photonics::read_labels(*InputStream::open(*plan.labels));
    if (plan.labels && labels.size() != images.count()) {
      throw InputError{fmt::format("{} has {} images, but {} has {} labels", plan.images,
                                   images.count(), *plan.labels, labels.size())};
    }
    const std::size_t count = std::min(images.count(), plan.first.value_or(images.count()));
    images.pixels.resize(count * images.size);
    labels.resize(std::min(labels.size(), count));
  }

  photonics::Images images;
  std::vector<std::uint16_t> labels;  // if any were given
};

// What one pass through the data set gave.
class Tally {
 public:
  Tally(const DataSet& data, SafeFile* csv) : data_{data}, csv_{csv} {}

  void note(std::size_t image, const photonics::Answer& answer, Duration latency) {
    if (image == 0) first_ = answer;
    if (std::ranges::all_of(answer.inference.outputs, std::logical_not{})) ++dark_;
    if (!data_.labels.empty() && data_.labels[image] == answer.inference.best()) ++correct_;
    if (csv_ != nullptr) write_row(image, answer.inference, latency);
    latencies_.push_back(latency);
  }

  [[nodiscard]] const photonics::Answer& first() const { return first_; }

  [[nodiscard]] std::size_t dark() const { return dark_; }

  [[nodiscard]] Report report(std::uint64_t resent) const {
    const bool is_labelled = !data_.labels.empty();
    const double accuracy = static_cast<double>(correct_) / static_cast<double>(latencies_.size());
    return {{"correct", is_labelled ? Report(correct_) : Report()},
            {"accuracy", is_labelled ? Report(accuracy) : Report()},
            {"latency_us", latency_summary(latencies_)},
            {"resent", resent}};
  }

 private:
  // Rows go in the order of the images, in whatever order the answers come.
  void write_row(std::size_t image, const photonics::Inference& inference, Duration latency) {
    if (latencies_.empty()) {
      std::string heading = "image,label,class,latency_us";
      for (std::size_t i = 0; i < inference.outputs.size(); ++i)
        heading += fmt::format(",output_{}", i);
      csv_->write(heading + '\n');
    }
    early_rows_[image] = fmt::format(
        "{},{},{},{},{}\n", image, data_.labels.empty() ? "" : std::to_string(data_.labels[image]),
        inference.best(), reported_microseconds(latency), fmt::join(inference.outputs, ","));
    while (const auto row = early_rows_.extract(rows_written_)) {
      csv_->write(row.mapped());
      ++rows_written_;
    }
  }

  const DataSet& data_;
  SafeFile* csv_;
  std::map<std::size_t, std::string> early_rows_;
  std::size_t rows_written_ = 0;
  photonics::Answer first_;
  std::size_t correct_ = 0;
  std::size_t dark_ = 0;  // answers whose outputs are all zero
  std::vector<Duration> latencies_;
};

SwitchConfig config_for(const InferPlan& plan) {
  ConfigSource source{.overrides = {"switch.address=10.0.0.254"}};
  source.overrides.insert(source.overrides.end(), plan.overrides.begin(), plan.overrides.end());
  SwitchConfig config = SwitchConfig::load(source);
  config.program = StockProgram::lightning;
  config.lightning.models[ModelFile::usual_name(plan.model)] =
      std::make_shared<const photonics::DenseModel>(photonics::DenseModel::load(plan.model));
  return config;
}

class Examination {
 public:
  explicit Examination(const InferPlan& plan) : plan_{plan}, data_{plan} {
    report_.update({{"model", ModelFile::usual_name(plan.model)},
                    {"live", plan.server.has_value()},
                    {"images", data_.images.count()},
                    {"warnings", Report::array()}});
    if (!plan.csv) return;
    FilesInUse files;
    for (const std::string& input : {plan.model, plan.images, plan.labels.value_or("")})
      files.add_input(input);
    files.add_output("--csv", *plan.csv);
    csv_.emplace(*plan.csv);
  }

  // The first run also gives the report's own figures, and the CSV file.
  void run(Report settings, const std::function<std::uint64_t(const ClientTask&)>& ask) {
    const bool is_first = runs_.empty();
    Tally tally{data_, is_first && csv_ ? &*csv_ : nullptr};
    ClientTask task{data_.images, plan_.client,
                    [&](std::size_t image, const auto& answer, Duration latency) {
                      tally.note(image, answer, latency);
                      note_progress();
                    }};
    task.settings.model = ModelFile::usual_name(plan_.model);
    settings.update(tally.report(ask(task)));
    runs_.push_back(settings);
    if (!is_first) return;

    const auto& [inference, computing] = tally.first();
    report_.update(settings);
    report_.update({{"cycles", inference.cycles.count},
                    {"datapath_us", reported_microseconds(computing)},
                    {"first_outputs", inference.outputs}});
    if (tally.dark() > 0) {
      warn(fmt::format("all outputs are zero for {} of the images; pixels should span 0 to 255",
                       tally.dark()));
    }
    if (!data_.labels.empty() && std::ranges::max(data_.labels) >= inference.outputs.size()) {
      warn(fmt::format("the labels go up to {}, and the model's classes to {}",
                       std::ranges::max(data_.labels), inference.outputs.size() - 1));
    }
  }

  void warn(const std::string& text) { report_.at("warnings").push_back(text); }

  Report finish() {
    if (csv_) csv_->commit();
    report_["runs"] = runs_;
    return report_;
  }

 private:
  void note_progress() {
    const std::size_t runs = std::max<std::size_t>(plan_.noises.size(), 1) * plan_.seeds;
    plan_.on_progress(static_cast<double>(++answers_) /
                      static_cast<double>(runs * data_.images.count()));
  }

  const InferPlan& plan_;
  DataSet data_;
  std::optional<SafeFile> csv_;
  std::size_t answers_ = 0;
  Report report_ = new_report();
  Report runs_ = Report::array();
};

}  // namespace

Report infer(const InferPlan& plan) {
  if (plan.server) {
    Examination examination{plan};
    examination.run(Report::object(), std::bind_front(ask_over_udp, *plan.server, plan.udp_port));
    return examination.finish();
  }
  SwitchConfig config = config_for(plan);
  Examination examination{plan};
  photonics::LightningSettings& lightning = config.lightning;
  for (const auto& [name, model] : lightning.models) {
    if (const auto warning = model->warning()) examination.warn(*warning);
  }
  for (const double noise :
       plan.noises.empty() ? std::vector{lightning.datapath.noise} : plan.noises) {
    // With no noise, every seed would give the same.
    for (std::size_t run = 0; run < (noise > 0 ? plan.seeds : 1); ++run) {
      lightning.datapath.noise = noise;
      lightning.seed = config.seed + run;
      examination.run({{"noise", noise}, {"seed", lightning.seed}},
                      std::bind_front(ask_in_virtual_time, std::cref(config)));
    }
  }
  return examination.finish();
}

}  // namespace triode

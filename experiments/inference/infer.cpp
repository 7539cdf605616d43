#include "triode/experiments/inference/infer.hpp"

#include <fmt/ranges.h>

#include "triode/experiments/inference/transports.hpp"
#include "triode/node/programs/catalogue.hpp"
#include "triode/node/programs/lightning.hpp"
#include "triode/platform/files/safe_file.hpp"

namespace triode {
namespace {

struct DataSet {
  explicit DataSet(const InferOptions& options)
      : images{photonics::ImageSet::read(*InputStream::open(options.images))} {
    if (images.size > photonics::DenseModel::max_inputs) {
      throw InputError{fmt::format("{}: an image has {} values, and a request at most {}",
                                   options.images, images.size, photonics::DenseModel::max_inputs)};
    }
    if (options.labels) labels = photonics::read_labels(*InputStream::open(*options.labels));
    if (options.labels && labels.size() != images.count()) {
      throw InputError{fmt::format("{} has {} images, but {} has {} labels", options.images,
                                   images.count(), *options.labels, labels.size())};
    }
    const std::size_t count = std::min(images.count(), options.first.value_or(images.count()));
    images.pixels.resize(count * images.size);
    labels.resize(std::min(labels.size(), count));
  }

  photonics::ImageSet images;
  std::vector<std::uint16_t> labels;  // if any were given
};

// Collects the accuracy and the latencies of one pass through the data set.
class RunScore {
 public:
  RunScore(const DataSet& data, SafeFile* csv) : data_{data}, csv_{csv} {}

  void note(std::size_t image, const photonics::Answer& answer, Duration latency) {
    if (image == 0) first_ = answer;
    if (std::ranges::all_of(answer.inference.outputs, std::logical_not{})) ++all_zero_;
    if (!data_.labels.empty() && data_.labels[image] == answer.inference.best()) ++correct_;
    if (csv_ != nullptr) write_row(image, answer.inference, latency);
    latencies_.push_back(latency);
  }

  [[nodiscard]] const photonics::Answer& first() const { return first_; }

  [[nodiscard]] std::size_t all_zero() const { return all_zero_; }

  void add_to(InferRun& run) const {
    run.latency_us = TimeSummary::of_latencies(latencies_);
    if (data_.labels.empty()) return;
    run.correct = correct_;
    run.accuracy = static_cast<double>(correct_) / static_cast<double>(latencies_.size());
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
  std::size_t all_zero_ = 0;  // answers whose outputs are all zero
  std::vector<Duration> latencies_;
};

class InferenceRuns {
 public:
  explicit InferenceRuns(const InferOptions& options) : options_{options}, data_{options} {
    report_ = {.model = ModelFile::default_name(options.model),
               .live = options.server.has_value(),
               .images = data_.images.count()};
    if (!options.csv) return;
    FilesInUse files;
    for (const std::string& input : {options.model, options.images, options.labels.value_or("")})
      files.add_input(input);
    files.add_output("--csv", *options.csv);
    csv_.emplace(*options.csv);
  }

  // The first run also supplies the report's top-level figures, and the CSV file.
  void add_run(InferRun run, const std::function<std::uint64_t(const ClientTask&)>& ask) {
    const bool is_first = report_.runs.empty();
    RunScore score{data_, is_first && csv_ ? &*csv_ : nullptr};
    ClientTask task{data_.images, options_.client,
                    [&](std::size_t image, const auto& answer, Duration latency) {
                      score.note(image, answer, latency);
                      note_progress();
                    }};
    task.settings.model = ModelFile::default_name(options_.model);
    run.resent = ask(task);
    score.add_to(run);
    report_.runs.push_back(run);
    if (!is_first) return;

    const auto& [inference, computing] = score.first();
    report_.first_run = run;
    report_.cycles = inference.cycles.count;
    report_.datapath_us = reported_microseconds(computing);
    report_.first_outputs = inference.outputs;
    if (score.all_zero() > 0) {
      warn(fmt::format("all outputs are zero for {} of the images; pixels should span 0 to 255",
                       score.all_zero()));
    }
    if (!data_.labels.empty() && std::ranges::max(data_.labels) >= inference.outputs.size()) {
      warn(fmt::format("the labels go up to {}, and the model's classes to {}",
                       std::ranges::max(data_.labels), inference.outputs.size() - 1));
    }
  }

  void warn(const std::string& text) { report_.warnings.push_back(text); }

  InferReport finish() {
    if (csv_) csv_->commit();
    return report_;
  }

 private:
  void note_progress() {
    const auto noiseless = static_cast<std::size_t>(std::ranges::count(options_.noises, 0));
    const std::size_t runs =
        ((std::max<std::size_t>(options_.noises.size(), 1) - noiseless) * options_.seeds) +
        noiseless;
    options_.on_progress(static_cast<double>(++answers_) /
                         static_cast<double>(runs * data_.images.count()));
  }

  const InferOptions& options_;
  DataSet data_;
  std::optional<SafeFile> csv_;
  std::size_t answers_ = 0;
  InferReport report_;
};

}  // namespace

InferReport infer(const InferOptions& options) {
  if (options.server) {
    InferenceRuns runs{options};
    runs.add_run({}, std::bind_front(ask_over_udp, *options.server, options.udp_port));
    return runs.finish();
  }
  ConfigSource source{.overrides = {"switch.address=10.0.0.254"}};
  source.overrides.insert(source.overrides.end(), options.overrides.begin(),
                          options.overrides.end());
  SwitchConfig config = load_switch_config(source);
  auto settings =
      read_lightning(Settings::load(std::nullopt, options.overrides).table("lightning"));
  const auto model = settings.models[ModelFile::default_name(options.model)] =
      std::make_shared<const photonics::DenseModel>(photonics::DenseModel::load(options.model));
  InferenceRuns runs{options};
  if (const auto warning = model->warning()) runs.warn(*warning);
  for (const double noise :
       options.noises.empty() ? std::vector{settings.datapath.noise} : options.noises) {
    // Without noise, every seed would give the same result.
    for (std::size_t run = 0; run < (noise > 0 ? options.seeds : 1); ++run) {
      settings.datapath.noise = noise;
      settings.seed = config.seed + run;
      choose_lightning(settings, config);
      runs.add_run({.noise = noise, .seed = settings.seed},
                   std::bind_front(ask_in_virtual_time, std::cref(config), settings.udp_port));
    }
  }
  return runs.finish();
}

}  // namespace triode

// Reads a ServingStudy. docs/photonics/serving.md lists the keys.

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>

#include "triode/emu_core/time/quantities.hpp"
#include "triode/photonics/serving/study.hpp"

namespace triode::photonics {
namespace {

using namespace std::chrono_literals;
using LayerShapes = std::vector<std::vector<DotProducts>>;

constexpr std::size_t max_parts = 10'000;     // in one model
constexpr std::size_t max_entries = 64;       // of loads, accelerators and models
constexpr double max_multiplications = 1e18;  // in one part
constexpr double max_parts_scheduled = 2e8;
constexpr std::size_t max_requests = 1'000'000;  // over all runs
constexpr Range<std::size_t> side_range{1, 1'000'000'000};

std::size_t parts_in(const LayerShapes& layers) {
  std::size_t parts = 0;
  for (const auto& layer : layers) parts += layer.size();
  return parts;
}

std::vector<DotProducts> read_layer_shape(const Settings& table) {
  table.allow_only({"inputs", "outputs", "kernel", "side", "rows", "repeat"});
  table.require({"inputs", "outputs"});
  const auto factor = [&](std::string_view key) {
    return static_cast<double>(table.count(key, side_range).value_or(1));
  };
  const double count = factor("outputs") * factor("side") * factor("side") * factor("rows");
  std::vector<DotProducts> parts =
      table.parsed_list("inputs", [&, kernel = factor("kernel")](std::string_view text) {
        const double length = static_cast<double>(parse_number(text, side_range)) * kernel * kernel;
        if (length * count > max_multiplications) {
          throw InputError{
              fmt::format("a layer has at most {:g} multiplications", max_multiplications)};
        }
        return DotProducts{static_cast<std::uint64_t>(length), static_cast<std::uint64_t>(count)};
      });
  if (parts.empty()) table.fail("inputs", "give a number, or a list of them");
  return parts;
}

LayerShapes read_layer_shapes(const Settings& owner) {
  LayerShapes all;
  std::size_t parts = 0;
  for (const Settings& table : owner.tables("layers")) {
    const bool is_block = table.has("layers");
    if (is_block) table.allow_only({"layers", "repeat"});
    const LayerShapes once =
        is_block ? read_layer_shapes(table) : LayerShapes{read_layer_shape(table)};
    const std::size_t repeat = table.count("repeat", {1, max_parts}).value_or(1);
    parts += repeat * parts_in(once);
    if (parts > max_parts) {
      table.fail("repeat", fmt::format("a model has at most {} layers, parts included", max_parts));
    }
    for (std::size_t i = 0; i < repeat; ++i) all.insert(all.end(), once.begin(), once.end());
  }
  if (all.empty()) owner.fail("layers", "give at least one layer");
  return all;
}

ModelShape read_model_shape(const Settings& table) {
  table.allow_only({"name", "input", "depth", "layers"});
  table.require({"name", "input"});
  ModelShape model{
      .name = table.text("name").value_or(""),
      .input = table.size("input", {ByteSize{1}, mebibytes(1024)}).value_or(ByteSize{}),
      .layers = read_layer_shapes(table)};
  model.depth = table.count("depth", {0, max_parts}).value_or(model.layers.size());
  return model;
}

Accelerator read_accelerator(const Settings& table, const std::vector<ModelShape>& models) {
  table.allow_only(
      {"name", "cores", "clock", "watts", "powered_cores", "layer_latency", "latency"});
  table.require({"name", "cores", "clock", "watts"});
  constexpr Range<std::size_t> cores_range{1, 1'000'000};
  constexpr Range<Frequency> clock_range{Frequency{1'000'000}, Frequency{1'000'000'000'000}};
  Accelerator accelerator{.name = table.text("name").value_or(""),
                          .cores = table.count("cores", cores_range).value_or(1),
                          .clock = table.frequency("clock", clock_range).value_or(Frequency{}),
                          .power = {table.number("watts", {1e-6, 1e9}).value_or(1)},
                          .layer_latency = table.duration("layer_latency", {0s, 1s}).value_or(0s)};
  accelerator.powered_cores = table.count("powered_cores", cores_range).value_or(accelerator.cores);

  // Latencies must be given for all models or for none, so that a new model cannot be overlooked.
  if (!table.has("latency")) return accelerator;
  const Settings latencies = table.table("latency");
  std::vector<std::string_view> names(models.size());
  std::ranges::transform(models, names.begin(),
                         [](const auto& model) { return std::string_view{model.name}; });
  latencies.allow_only(names);
  for (const ModelShape& model : models) {
    latencies.require({model.name});
    accelerator.latencies[model.name] = latencies.duration(model.name, {0s, 1h}).value_or(0s);
  }
  return accelerator;
}

template <class Read>
auto read_named(const Settings& file, std::string_view key, const Read& read) {
  const std::vector<Settings> tables = file.tables(key);
  if (tables.empty() || tables.size() > max_entries) {
    file.fail(key, fmt::format("give 1 to {} tables [[{}]]", max_entries, key));
  }
  std::vector<decltype(read(file))> all;
  std::set<std::string> names;
  for (const Settings& table : tables) {
    if (!names.insert(all.emplace_back(read(table)).name).second) {
      table.fail("name", fmt::format("an earlier [[{}]] has this name too", key));
    }
  }
  return all;
}

void require_short_study(const ServingStudy& study, const Settings& file) {
  const std::size_t requests = study.requests * study.runs;
  double parts = 0;
  for (const ModelShape& model : study.models) parts += static_cast<double>(parts_in(model.layers));
  const double scheduled =
      parts / static_cast<double>(study.models.size()) *
      static_cast<double>(requests * study.loads.size() * study.accelerators.size());
  if (requests <= max_requests && scheduled <= max_parts_scheduled) return;
  file.fail("requests",
            fmt::format("the study is too large: it has {} requests at each load and {:.3g} layers "
                        "to serve in all, and the limits are {} and {:.3g}",
                        requests, scheduled, max_requests, max_parts_scheduled));
}

}  // namespace

ServingStudy ServingStudy::read(const Settings& file) {
  check_version(file, version);
  file.allow_only(
      {"version", "seed", "loads", "requests", "runs", "shortest_task", "accelerator", "model"});
  ServingStudy study{.models = read_named(file, "model", read_model_shape)};
  study.accelerators = read_named(file, "accelerator", [&](const Settings& table) {
    return read_accelerator(table, study.models);
  });
  study.loads = file.parsed_list("loads", [](std::string_view text) {
    const BitRate load = parse_rate(text);
    if (load.bits_per_second < 1000) throw InputError{"a load is at least 1kbps"};
    return load;
  });
  if (study.loads.empty() || study.loads.size() > max_entries) {
    file.fail("loads", fmt::format("give 1 to {} rates, such as [\"10Mbps\"]", max_entries));
  }
  study.requests = file.count("requests", {1, max_requests}).value_or(study.requests);
  study.runs = file.count("runs", {1, 1000}).value_or(study.runs);
  study.shortest_task = file.count("shortest_task", side_range).value_or(study.shortest_task);
  study.seed =
      file.count("seed", {0, std::numeric_limits<std::int64_t>::max()}).value_or(study.seed);
  require_short_study(study, file);
  return study;
}

}  // namespace triode::photonics

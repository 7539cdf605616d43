#include "triode/node/programs/lightning.hpp"

#include "triode/node/programs/catalogue.hpp"

namespace triode {

using namespace std::chrono_literals;

std::string ModelFile::default_name(const std::filesystem::path& path) {
  std::string name = path.filename().string();
  if (path.extension() == ".safetensors") name = path.stem().string();
  std::size_t end = std::min(name.size(), photonics::max_model_name);
  // Not in the middle of a UTF-8 character.
  while (end > 1 && (static_cast<unsigned char>(name[end]) & 0xC0U) == 0x80) --end;
  return name.substr(0, end);
}

ModelFile ModelFile::read(const Settings& table) {
  table.require({"path"});
  ModelFile file{.path = table.path("path").value_or("")};
  file.model = table.blaming("path", [&] {
    return std::make_shared<const photonics::DenseModel>(photonics::DenseModel::load(file.path));
  });
  file.name = table.text("name").value_or(default_name(file.path));
  if (file.name.empty() || file.name.size() > photonics::max_model_name) {
    table.fail("name", fmt::format("give 1 to {} bytes", photonics::max_model_name));
  }
  return file;
}

photonics::LightningSettings read_lightning(const Settings& table) {
  table.allow_only(
      {"port", "noise", "wavelengths", "sample_rate", "optical_delay", "longest_wait"});
  photonics::LightningSettings settings;
  settings.udp_port =
      static_cast<std::uint16_t>(table.count("port", {1, 65'535}).value_or(settings.udp_port));
  settings.longest_wait =
      table.duration("longest_wait", {0s, 1min}).value_or(settings.longest_wait);

  photonics::DatapathSettings& datapath = settings.datapath;
  datapath.noise = table.number("noise", noise_range).value_or(datapath.noise);
  datapath.wavelengths = table.count("wavelengths", {1, 1024}).value_or(datapath.wavelengths);
  datapath.optical_delay =
      table.count("optical_delay", {0, 65'536}).value_or(datapath.optical_delay);
  datapath.sample_rate =
      table.frequency("sample_rate", {Frequency{1'000'000}, Frequency{1'000'000'000'000}})
          .value_or(datapath.sample_rate);
  return settings;
}

namespace {

std::vector<ModelFile> read_models(const Settings& config) {
  constexpr std::size_t max = photonics::LightningSettings::max_models;
  const std::vector<Settings> tables = config.tables("model");
  if (tables.size() > max) config.fail("model", fmt::format("a switch has at most {} models", max));
  std::vector<ModelFile> files;
  for (const Settings& table : tables) {
    table.allow_only({"path", "name"});
    ModelFile file = ModelFile::read(table);
    if (std::ranges::count(files, file.name, &ModelFile::name) > 0) {
      table.fail("name",
                 fmt::format("an earlier model is named '{}' too; give each its own", file.name));
    }
    files.push_back(std::move(file));
  }
  return files;
}

void configure_lightning(const Settings& file, bool is_chosen, SwitchConfig& config) {
  photonics::LightningSettings settings = read_lightning(file.table("lightning"));
  settings.seed = config.seed;
  for (const auto& [path, name, model] : read_models(file)) {
    settings.models[name] = model;
    config.files.add_input(path);
    if (auto warning = model->warning()) config.warnings.push_back(std::move(*warning));
  }
  if (is_chosen) {
    if (settings.models.empty())
      file.fail("model", "`lightning` needs a model; add a [[model]], or --set model.path=FILE");
    config.require_address(file, "answers inference requests");
    choose_lightning(settings, config);
  } else if (file.has("model") || file.has("lightning")) {
    config.warnings.emplace_back(
        "only the program `lightning` serves models, so [[model]] and [lightning] are idle");
  }
}

}  // namespace

void choose_lightning(const photonics::LightningSettings& settings, SwitchConfig& config) {
  config.program.make = simple_program("lightning", [settings](Switch& core) {
    core.load<photonics::Lightning>(core.settings().bridge, settings);
  });
}

ProgramEntry lightning_entry() {
  return {.name = "lightning",
          .tables = {"lightning", "model"},
          .chosen_by = "model",
          .configure = configure_lightning};
}

}  // namespace triode

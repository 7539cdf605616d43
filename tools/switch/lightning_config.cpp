#include "triode/tools/switch/lightning_config.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace triode {

using namespace std::chrono_literals;

std::string ModelFile::usual_name(const std::filesystem::path& path) {
  std::string name = path.filename().string();
  if (path.extension() == ".safetensors") name = path.stem().string();
  std::size_t end = std::min(name.size(), photonics::longest_model_name);
  const auto continues_a_letter = [](unsigned char byte) {
    return (byte & 0xC0U) == 0x80;
  };  // of UTF-8
  while (end > 1 && continues_a_letter(static_cast<unsigned char>(name[end]))) --end;
  return name.substr(0, end);
}

ModelFile ModelFile::read(const Settings& table) {
  table.require({"path"});
  ModelFile file{.path = table.path("path").value_or("")};
  file.model = table.blaming("path", [&] {
    return std::make_shared<const photonics::DenseModel>(photonics::DenseModel::load(file.path));
  });
  file.name = table.text("name").value_or(usual_name(file.path));
  if (file.name.empty() || file.name.size() > photonics::longest_model_name) {
    table.fail("name", fmt::format("give 1 to {} bytes", photonics::longest_model_name));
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

std::vector<ModelFile> read_models(const Settings& config) {
  constexpr std::size_t most = photonics::LightningSettings::most_models;
  const std::vector<Settings> tables = config.tables("model");
  if (tables.size() > most)
    config.fail("model", fmt::format("a switch has at most {} models", most));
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

}  // namespace triode

// The settings of `lightning`: the [lightning] and [[model]] tables of a config or a scenario.
// Failures are InputErrors.
#pragma once

#include "triode/node/config/switch_config.hpp"
#include "triode/photonics/lightning/program.hpp"

namespace triode {

inline constexpr Range<double> noise_range{0, 255};

struct ModelFile {
  // The table's `path` and `name`.
  static ModelFile read(const Settings& table);
  // The file's own name, without its folder and its ending.
  static std::string default_name(const std::filesystem::path& path);

  std::filesystem::path path;
  std::string name;
  std::shared_ptr<const photonics::DenseModel> model;
};

// Reads [lightning]. The caller adds the models.
photonics::LightningSettings read_lightning(const Settings& table);

// Makes `lightning`, with these settings, the program of the config.
void choose_lightning(const photonics::LightningSettings& settings, SwitchConfig& config);

}  // namespace triode

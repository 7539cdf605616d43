// The [lightning] and [[model]] tables, of a config or a scenario. Failures are InputErrors.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "triode/emu_core/files/settings.hpp"
#include "triode/photonics/lightning/program.hpp"

namespace triode {

inline constexpr Range<double> noise_range{0, 255};

struct ModelFile {
  // The table's `path` and `name`.
  static ModelFile read(const Settings& table);
  // The file's own name, without its folder and its ending.
  static std::string usual_name(const std::filesystem::path& path);

  std::filesystem::path path;
  std::string name;
  std::shared_ptr<const photonics::DenseModel> model;
};

// With no models.
photonics::LightningSettings read_lightning(const Settings& table);

std::vector<ModelFile> read_models(const Settings& config);

}  // namespace triode

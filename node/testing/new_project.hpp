// `triode new`: a small project of the user's own, copied from examples/starter.
#pragma once

#include <filesystem>

#include "triode/platform/formats/json_fields.hpp"

namespace triode {

struct NewProjectReport {
  std::string folder;
  std::vector<std::string> files;
  TRIODE_JSON_FIELDS(folder, files)
};

// The project has the folder's name. The folder must not exist, or must be empty. Throws an
// InputError.
NewProjectReport make_project(const std::filesystem::path& folder);

}  // namespace triode

// Keeps a command from writing over a file that it reads, or over another of its outputs.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "triode/platform/formats/settings.hpp"

namespace triode {

class FilesInUse {
 public:
  void add_input(const std::filesystem::path& path) {
    inputs_.push_back(path == "-" ? "/dev/stdin" : path);
  }
  // Adds every file that a `path` or `policy` key of the settings names.
  void add_inputs_of(const Settings& settings);
  // Throws an InputError.
  void add_output(std::string_view flag, const std::filesystem::path& path);

 private:
  std::vector<std::filesystem::path> inputs_;
  std::vector<std::filesystem::path> outputs_;
};

}  // namespace triode

#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "triode/tools/switch/config.hpp"

namespace triode {

// Keeps a command from writing over a file that it reads, or over another of its outputs.
class FilesInUse {
 public:
  FilesInUse() = default;
  explicit FilesInUse(const SwitchConfig& config);

  void add_input(const std::filesystem::path& path) {
    inputs_.push_back(path == "-" ? "/dev/stdin" : path);
  }
  // Every file that a `path` in them names, or a `policy`.
  void add_inputs_of(const Settings& settings);
  // Throws an InputError.
  void add_output(std::string_view flag, const std::filesystem::path& path);

 private:
  std::vector<std::filesystem::path> inputs_;
  std::vector<std::filesystem::path> outputs_;
};

}  // namespace triode

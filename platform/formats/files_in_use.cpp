#include "triode/platform/formats/files_in_use.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <optional>

#include "triode/platform/formats/toml_file.hpp"

namespace triode {
namespace {

namespace fs = std::filesystem;

bool is_standard_output(const fs::path& path) {
  struct stat named{};
  struct stat standard{};
  return path == "-" || (::stat(path.c_str(), &named) == 0 &&
                         ::fstat(STDOUT_FILENO, &standard) == 0 && !S_ISCHR(named.st_mode) &&
                         named.st_dev == standard.st_dev && named.st_ino == standard.st_ino);
}

}  // namespace

void FilesInUse::add_inputs_of(const Settings& settings) {
  static_cast<void>(settings.tree([&](const SettingNode& value, const fs::path& file) {
    if (value.key == "path" || value.key == "workload" ||
        ((value.key == "policy" || value.key == "program") && looks_like_a_path(value.text)))
      add_input(file);
    return std::nullopt;
  }));
}

void FilesInUse::add_output(std::string_view flag, const fs::path& path) {
  if (path.empty() || is_standard_output(path)) {
    throw InputError{
        fmt::format("{}: give a file's name; standard output carries the report", flag)};
  }
  std::error_code absent;
  for (const fs::path& input : inputs_) {
    if (fs::equivalent(input, path, absent)) {
      throw InputError{
          fmt::format("{} is both an input and the output; choose another output", path.string())};
    }
  }
  const fs::path whole = fs::weakly_canonical(fs::absolute(path), absent);
  if (!absent && std::ranges::find(outputs_, whole) != outputs_.end()) {
    throw InputError{
        fmt::format("{}: another output goes to {}; give each its own file", flag, path.string())};
  }
  outputs_.push_back(whole);
}

}  // namespace triode

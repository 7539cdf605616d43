#include "triode/node/testing/new_project.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <set>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/platform/files/whole_file.hpp"
#include "triode/platform/system/installation.hpp"

namespace triode {
namespace {

namespace fs = std::filesystem;

constexpr const char* starter = "starter";

// It goes into C++, CMake and TOML as it is.
void require_project_name(const std::string& name) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  if (name.empty() || name.size() > 48 || !std::ranges::all_of(name, is_plain) ||
      std::isalpha(static_cast<unsigned char>(name.front())) == 0) {
    throw InputError{
        fmt::format("a project's name is a letter and then up to 47 letters, digits, "
                    "hyphens or underscores, not '{}'",
                    name)};
  }
}

}  // namespace

NewProjectReport make_project(const fs::path& folder) {
  const std::string name =
      fs::weakly_canonical(fs::absolute(folder / "x")).parent_path().filename();
  require_project_name(name);
  std::error_code error;
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder)))
    throw InputError{fmt::format("{} is there already; choose another name", folder.string())};
  fs::create_directories(folder, error);
  if (error) throw InputError{fmt::format("cannot make {}: {}", folder.string(), error.message())};

  NewProjectReport report{.folder = folder};
  const std::set<fs::path> originals{fs::directory_iterator{home_folder() / starter}, {}};
  for (const fs::path& original : originals) {
    if (!fs::is_regular_file(original)) continue;
    const auto renamed = [&](const std::string& text) {
      return boost::algorithm::replace_all_copy(text, starter, name);
    };
    write_whole_file(folder / report.files.emplace_back(renamed(original.filename())),
                     renamed(read_whole_file(original, mebibytes(1))));
  }
  return report;
}

}  // namespace triode

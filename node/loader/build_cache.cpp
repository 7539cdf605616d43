#include "triode/node/loader/build_cache.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/stamp.hpp"
#include "triode/node/loader/compiler.hpp"
#include "triode/platform/files/digest.hpp"
#include "triode/platform/files/lock_file.hpp"
#include "triode/platform/files/whole_file.hpp"
#include "triode/platform/system/installation.hpp"

namespace triode {
namespace {

namespace fs = std::filesystem;

constexpr ByteSize max_source = mebibytes(64);

fs::path cache_folder() {
  const char* cache = ::secure_getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') return fs::path{cache} / "triode";
  const char* home = ::secure_getenv("HOME");
  if (home != nullptr && *home == '/') return fs::path{home} / ".cache" / "triode";
  throw InputError{"there is no folder to build in; set XDG_CACHE_HOME, or use `triode build`"};
}

// The files in a compiler's rule for make, whose target is one word.
std::vector<fs::path> prerequisites_in(std::string_view rule) {
  std::vector<fs::path> files;
  std::string word;
  for (std::size_t at = rule.find(':') + 1; at < rule.size(); ++at) {
    const std::string_view pair = rule.substr(at, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      word += rule[++at];
    } else if (pair != "\\\n" && pair[0] != ' ' && pair[0] != '\n') {
      word += pair[0];
    } else if (!word.empty()) {
      files.push_back(fs::absolute(std::exchange(word, {})).lexically_normal());
    }
  }
  return files;
}

// The library is named by what it was made from, so a process never takes a new one for one that it
// has loaded already.
CachedBuild as_of_last_build(const fs::path& folder) {
  CachedBuild build;
  if (!fs::exists(folder / "inputs")) return build;
  build.inputs = prerequisites_in(read_whole_file(folder / "inputs", max_source));
  std::string digests;
  for (const fs::path& input : build.inputs)
    digests += fs::exists(input) ? digest_of(read_whole_file(input, max_source)) : "absent";
  build.library = folder / (digest_of(digests) + ".so");
  return build;
}

}  // namespace

bool is_source(const fs::path& path) {
  return path.extension() == ".cpp" || path.extension() == ".cc" || path.extension() == ".cxx";
}

CachedBuild CachedBuild::of(const fs::path& source) {
  const std::string text = read_whole_file(source, max_source);
  const fs::path whole = fs::canonical(source);
  const fs::path folder =
      cache_folder() / digest_of(fmt::format("{}\n{}\n{}\n{}", whole.string(), TRIODE_BUILD,
                                             this_library().string(), compiler_words()));
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    throw InputError{fmt::format("cannot make {}: {}; set XDG_CACHE_HOME, or use `triode build`",
                                 folder.string(), error.message())};
  }
  const LockFile lock{folder / "lock"};
  lock.lock();
  CachedBuild older = as_of_last_build(folder);
  if (fs::exists(older.library)) return older;

  log_note("building " + source.string());
  const fs::path draft = folder / "draft.so";
  build_program(whole, draft,
                std::array<std::string, 5>{"-MMD", "-MT", "library", "-MF", folder / "draft.d"});
  if (read_whole_file(source, max_source) != text)
    throw InputError{source.string() + " changed while it was built; try again"};
  for (const fs::directory_entry& entry : fs::directory_iterator{folder}) {
    if (entry.path().extension() == ".so" && entry.path() != draft) fs::remove(entry);
  }
  fs::rename(folder / "draft.d", folder / "inputs");
  CachedBuild build = as_of_last_build(folder);
  fs::rename(draft, build.library);
  return build;
}

}  // namespace triode

#include "triode/node/loader/compiler.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>
#include <iterator>
#include <sstream>

#include "triode/node/loader/library_file.hpp"
#include "triode/platform/formats/files_in_use.hpp"
#include "triode/platform/system/installation.hpp"
#include "triode/platform/system/process.hpp"

namespace triode {
namespace {

namespace fs = std::filesystem;

constexpr Duration max_compilation = std::chrono::hours{1};

// A name that begins with a hyphen or an at sign would not be taken for a file's.
std::string as_argument(const fs::path& path) {
  const bool misleads = path.native().starts_with('-') || path.native().starts_with('@');
  return misleads ? "." / path : path;
}

class TemporaryFile : Pinned {
 public:
  explicit TemporaryFile(const fs::path& of)
      : path{of.parent_path() / fmt::format(".triode-{}.part", ::getpid())} {}
  ~TemporaryFile() { ::unlink(path.c_str()); }

  const fs::path path;
};

}  // namespace

std::vector<std::string> compiler_words() {
  const char* named = ::secure_getenv("CXX");
  std::istringstream text{named != nullptr ? named : ""};
  std::vector<std::string> words{std::istream_iterator<std::string>{text}, {}};
  if (words.empty()) words.emplace_back("c++");
  return words;
}

void build_program(const fs::path& source, const fs::path& library,
                   std::span<const std::string> extra_flags) {
  if (::access(source.c_str(), R_OK) != 0) {
    throw InputError{fmt::format("cannot read {}: {}", source.string(), error_text(errno))};
  }
  FilesInUse files;
  files.add_input(source);
  files.add_output("-o", library);
  if (library.extension() != ".so") {
    throw InputError{fmt::format("-o {}: give a name that ends in .so", library.string())};
  }

  const fs::path triode = this_library();
  const SignalGuard signals;
  const TemporaryFile draft{library};
  std::vector<std::string> words = compiler_words();
  words.insert(words.end(),
               {"-std=c++20", "-O2", "-g", "-Wall", "-fPIC", "-shared", "-fvisibility=hidden",
                "-Xlinker", "--version-script=" + (home_folder() / "TriodeProgram.map").string(),
                // A stack that overflows then meets its guard page, and no other thread's stack.
                "-fstack-clash-protection", "-isystem", home_folder() / "include", "-o",
                as_argument(draft.path), as_argument(source), triode, "-Wl,--no-undefined"});
  words.insert(words.end(), extra_flags.begin(), extra_flags.end());
  if (::isatty(STDERR_FILENO) != 0) words.emplace_back("-fdiagnostics-color");
  const auto ending =
      Process{{.arguments = words, .shows_output = true}, signals}.end(max_compilation);
  if (!ending.has_started) {
    throw RunError{
        fmt::format("cannot start '{}'; install g++, or name a compiler in CXX", words.front())};
  }
  if (ending.failure) {
    throw InputError{fmt::format("{} did not build; see the compiler's messages", source.string())};
  }
  require_loadable_program(draft.path, source.string());
  checked(::rename(draft.path.c_str(), library.c_str()), "write " + library.string());
}

}  // namespace triode

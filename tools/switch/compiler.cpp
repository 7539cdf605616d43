#include "triode/tools/switch/compiler.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <iterator>
#include <sstream>

#include "triode/chip/loader/library_file.hpp"
#include "triode/tools/switch/outputs.hpp"

namespace triode {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> compiler_words() {
  const char* named = ::secure_getenv("CXX");
  std::istringstream text{named != nullptr ? named : ""};
  std::vector<std::string> words{std::istream_iterator<std::string>{text}, {}};
  if (words.empty()) words.emplace_back("c++");
  return words;
}

// A name that begins with a hyphen or an at sign would not be taken for a file's.
std::string as_argument(const fs::path& path) {
  const bool misleads = path.native().starts_with('-') || path.native().starts_with('@');
  return misleads ? "." / path : path;
}

bool succeeds(std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int error =
      ::posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw RunError{fmt::format("cannot start '{}': {}; install g++, or name a compiler in CXX",
                               words.front(), error_text(error))};
  }
  int status = 0;
  checked(::waitpid(child, &status, 0), "wait for the compiler");
  return status == 0;
}

class Draft : Pinned {
 public:
  explicit Draft(const fs::path& of)
      : path{of.parent_path() / fmt::format(".triode-{}.part", ::getpid())} {}
  ~Draft() { ::unlink(path.c_str()); }

  const fs::path path;
};

}  // namespace

fs::path own_library() {
  static constexpr char within_it = 0;
  Dl_info self{};
  ::dladdr(&within_it, &self);
  return fs::canonical(self.dli_fname);
}

fs::path home_folder() {
  const fs::path beside = own_library().parent_path();
  return fs::is_directory(beside / "triode") ? beside / "triode" : beside;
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

  const fs::path triode = own_library();
  const Draft draft{library};
  std::vector<std::string> words = compiler_words();
  words.insert(words.end(),
               {"-std=c++20", "-O2", "-g", "-Wall", "-fPIC", "-shared", "-fvisibility=hidden",
                "-Xlinker", "--version-script=" + (home_folder() / "TriodeProgram.map").string(),
                // A stack that overflows then meets its guard page, and no other thread's stack.
                "-fstack-clash-protection", "-isystem", home_folder() / "include", "-o",
                as_argument(draft.path), as_argument(source), triode, "-Wl,--no-undefined"});
  words.insert(words.end(), extra_flags.begin(), extra_flags.end());
  if (!succeeds(std::move(words))) {
    throw InputError{fmt::format("{} did not build; see the compiler's messages", source.string())};
  }
  require_loadable_program(draft.path, source.string());
  checked(::rename(draft.path.c_str(), library.c_str()), "write " + library.string());
}

}  // namespace triode

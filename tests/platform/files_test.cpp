#include <cstdlib>
#include <fstream>
#include <iterator>

#include "tests/support/check.hpp"
#include "triode/platform/files/safe_file.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode::test {
namespace {

namespace fs = std::filesystem;

struct Folder : Pinned {
  Folder() {
    std::string pattern = (fs::temp_directory_path() / "triode-XXXXXX").string();
    path = ::mkdtemp(pattern.data());
  }
  ~Folder() { fs::remove_all(path); }

  [[nodiscard]] fs::path write(const std::string& text) const {
    std::ofstream{path / "a.toml"} << text;
    return path / "a.toml";
  }

  fs::path path;
};

Settings load(const std::string& text, const std::vector<std::string>& overrides = {}) {
  const Folder folder;
  return Settings::load(SettingsText::read(folder.write(text)), overrides);
}

std::string repeated(const std::string& piece, std::size_t times) {
  std::string text;
  for (std::size_t i = 0; i < times; ++i) text += piece;
  return text;
}

std::string contents(const fs::path& path) {
  std::string text;
  std::getline(std::ifstream{path}, text);
  return text;
}

TEST_CASE("an override applies to every table of a list, and makes tables that are absent") {
  const Settings file =
      load("[[job]]\nwindow = 1\n[[job]]\n", {"job.window=7", " box.delay = \"1.5 ms\""});
  REQUIRE(file.tables("job").size() == 2);
  for (const Settings& job : file.tables("job")) CHECK(job.count("window", {1, 9}) == 7);
  CHECK(file.table("box").duration("delay", {0s, 1s}) == 1500us);
  CHECK_FALSE(file.table("absent").has("key"));
}

TEST_CASE("an error gives the file, the line, the key and the cure") {
  const Settings job =
      load("\n[job]\nwindow = 2.0\ntimeuot = 10\nlist = [1]\nflag = true\n", {"job.size=0"})
          .table("job");
  const auto error = [](const auto& action) { return error_from<InputError>(action); };
  check_mentions(error([&] { return job.count("window", {1, 9}); }),
                 "a.toml:3: job.window: give a whole number from 1 to 9, not '2.0'");
  check_mentions(error([&] { return job.duration("timeuot", {0s, 1s}); }),
                 "a.toml:4: job.timeuot: '10' is not a time");
  check_mentions(error([&] { job.allow_only({"window", "list", "flag", "size", "timeout"}); }),
                 "a.toml:4: job.timeuot: unknown key; did you mean 'timeout'?");
  check_mentions(error([&] { return job.count("list", {1, 9}); }),
                 "a.toml:5: job.list: give one value");
  check_mentions(error([&] { return job.count("flag", {0, 9}); }), "not 'true'");
  check_mentions(error([&] { return job.count("size", {1, 9}); }), "--set job.size=0: job.size:");
  check_mentions(error([&] { job.require({"workers"}); }),
                 "a.toml:2: job.workers: this key is required");
  check_mentions(error([] { return load("a = 1\nb = 10ms\n"); }),
                 "a.toml:2: not valid TOML, in 'b = 10ms'");
}

TEST_CASE("files past the limits are refused, however the nesting is dressed") {
  for (const std::string& deep :
       {"a = " + repeated("[", 100'000), repeated("a.", 100'000) + "a = 1",
        "[" + repeated("\"#\".", 100'000) + "a]",
        "x = '''a''''\n" + repeated("a.", 100'000) + "a = 1",
        "a = " + repeated("{a = ", 100'000)}) {
    check_mentions(error_from<InputError>([&] { return load(deep); }), "nest at most 16 deep");
  }
  check_mentions(error_from<InputError>([] { return load(repeated("#", 2'000'000)); }),
                 "at most 1 MiB");
  CHECK(load("# " + repeated("[.", 50) + "\na = \"\\\"" + repeated("[.", 50) + "\"").has("a"));
}

TEST_CASE("an older file stays intact until its replacement is committed") {
  const Folder folder;
  const fs::path path = folder.write("old");
  const std::vector<std::uint8_t> fresh{'n', 'e', 'w'};
  SafeFile{path}.write(std::vector<std::uint8_t>(1'000'000));
  CHECK(contents(path) == "old");

  fs::create_symlink(path, folder.path / "link");
  SafeFile file{folder.path / "link"};
  file.write(fresh);
  file.commit();
  CHECK(contents(path) == "new");
  CHECK(std::distance(fs::directory_iterator{folder.path}, {}) == 2);
  CHECK_THROWS_AS(SafeFile{folder.path / "absent" / "file"}, InputError);
}

}  // namespace
}  // namespace triode::test

#include "triode/experiments/sweep/results_folder.hpp"

#include "triode/node/loader/build_cache.hpp"
#include "triode/platform/files/digest.hpp"
#include "triode/platform/files/lock_file.hpp"
#include "triode/platform/files/whole_file.hpp"
#include "triode/platform/system/installation.hpp"

namespace triode {
namespace {

namespace fs = std::filesystem;

constexpr ByteSize max_file = mebibytes(1024);

// The deepest folder that holds them all.
fs::path common_folder(std::span<const fs::path> files) {
  fs::path folder = files.front().parent_path();
  const auto is_outside = [&](const fs::path& file) {
    return *file.lexically_relative(folder).begin() == "..";
  };
  while (std::ranges::any_of(files, is_outside)) folder = folder.parent_path();
  return folder;
}

}  // namespace

// Source comes with the user's headers that it includes, each in its own place beside it.
fs::path ResultsFolder::adopt(const fs::path& file) {
  if (!copies_.contains(file)) {
    const auto originals =
        is_source(file) ? CachedBuild::of(file).inputs : std::vector{fs::absolute(file)};
    const fs::path folder = common_folder(originals);
    std::vector<std::string> contents;
    contents.reserve(originals.size());
    for (const fs::path& original : originals)
      contents.push_back(read_whole_file(original, max_file));
    const fs::path home = fs::path{"inputs"} / digest_of(fmt::to_string(fmt::join(contents, "")));
    for (std::size_t i = 0; i < originals.size(); ++i)
      contents_[home / originals[i].lexically_relative(folder)] = std::move(contents[i]);
    copies_[file] = home / originals.front().lexically_relative(folder);
  }
  return ".." / copies_.at(file);
}

void ResultsFolder::create() const {
  std::error_code error;
  const bool is_new = !fs::exists(lock_file(), error);
  for (const char* table : {"summary.csv", "runs.csv", "sweep.json"}) {
    if (is_new && fs::exists(path_ / table, error)) {
      throw InputError{fmt::format("{} is there already, and is no sweep's; choose another folder",
                                   (path_ / table).string())};
    }
  }
  fs::create_directories(path_ / "runs", error);
  if (error) throw InputError{fmt::format("cannot make {}: {}", path_.string(), error.message())};
  const LockFile mark{lock_file()};
  for (const auto& [copy, content] : contents_) {
    fs::create_directories(path_ / copy.parent_path());
    write(copy, content);
  }
}

std::string ResultsFolder::id_of(std::string_view scenario) {
  return digest_of(fmt::format("{}\n{}", triode_sources(), scenario));
}

fs::path ResultsFolder::scenario_file(const std::string& id) { return "runs/" + id + ".toml"; }
fs::path ResultsFolder::report_file(const std::string& id) { return "runs/" + id + ".json"; }

std::optional<StoredRun> ResultsFolder::report_of(const std::string& id) const {
  const fs::path file = path_ / report_file(id);
  const auto json = fs::exists(file) ? Json::parse(read_whole_file(file, max_file)) : std::nullopt;
  if (!json || !json->find("version")) return std::nullopt;
  try {
    auto run = json->as<StoredRun>();
    return run.jobs || run.error ? std::optional{std::move(run)} : std::nullopt;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

void ResultsFolder::write(const fs::path& file, std::string_view text) const {
  write_whole_file(path_ / file, text);
}

}  // namespace triode

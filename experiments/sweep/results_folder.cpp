#include "triode/experiments/sweep/results_folder.hpp"

#include <boost/crc.hpp>

#include "triode/platform/files/lock_file.hpp"
#include "triode/platform/files/whole_file.hpp"
#include "triode/platform/system/installation.hpp"

namespace triode {
namespace {

namespace fs = std::filesystem;

constexpr ByteSize max_file = mebibytes(1024);

// CRC-64/XZ.
std::string digest_of(std::string_view text) {
  constexpr std::uint64_t ones = ~std::uint64_t{0};
  boost::crc_optimal<64, 0x42F0'E1EB'A9EA'3693, ones, ones, true, true> crc;
  crc.process_bytes(text.data(), text.size());
  return fmt::format("{:016x}", crc.checksum());
}

}  // namespace

fs::path ResultsFolder::adopt(const fs::path& file) {
  if (!inputs_.contains(file)) {
    std::string content = read_whole_file(file, max_file);
    const fs::path copy = fs::path{"inputs"} / digest_of(content) / file.filename();
    inputs_.emplace(file, Input{.copy = copy, .content = std::move(content)});
  }
  return ".." / inputs_.at(file).copy;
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
  for (const auto& [file, input] : inputs_) {
    fs::create_directories(path_ / input.copy.parent_path());
    write(input.copy, input.content);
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

#include "triode/straggler/analysis/records_file.hpp"

#include <fmt/format.h>

#include "triode/emu_core/time/quantities.hpp"

namespace triode {
namespace {

constexpr int records_version = 1;

std::string csv_cell(std::optional<std::uint64_t> count) {
  return count ? std::to_string(*count) : "";
}

std::string csv_cell(std::optional<Duration> time) {
  return time ? fmt::format("{:.3f}", in_milliseconds(*time)) : "";
}

std::string csv_cell(Time time) {
  const auto microseconds = time.time_since_epoch().count() / 1000;
  return fmt::format("{}.{:06}", microseconds / 1'000'000, microseconds % 1'000'000);
}

}  // namespace

RecordsFile::RecordsFile(const std::filesystem::path& path) : file_{path} {
  file_.write(
      "version,job,run,generation,start,end,rank,status,lateness_ms,episode,blocks_sent,"
      "blocks_missed,resends,blocks,degraded_blocks,longest_wait_ms,root\n");
}

void RecordsFile::on_generation(const GenerationRecord& record) {
  const std::string before =
      fmt::format("{},{},{},{},{},{}", records_version, record.job.id.value(), record.run,
                  record.generation, csv_cell(record.start), csv_cell(record.end));
  const std::string after =
      fmt::format("{},{},{},{}", record.blocks, record.degraded_blocks,
                  csv_cell(record.longest_wait), record.root ? to_string(*record.root) : "");
  for (const RankRecord& row : record.ranks) {
    file_.write(fmt::format("{},{},{},{},{},{},{},{},{}\n", before, row.rank.value(),
                            word_for(row.status, punctuality_words), csv_cell(row.lateness),
                            csv_cell(row.episode), row.blocks_sent, csv_cell(row.blocks_missed),
                            row.resends, after));
  }
}

}  // namespace triode

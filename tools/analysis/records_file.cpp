#include "triode/tools/analysis/records_file.hpp"

#include <fmt/format.h>

#include "triode/emu_core/time/quantities.hpp"

namespace triode {
namespace {

constexpr int records_version = 1;

std::string cell(std::optional<std::uint64_t> count) { return count ? std::to_string(*count) : ""; }

std::string cell(std::optional<Duration> time) {
  return time ? fmt::format("{:.3f}", in_milliseconds(*time)) : "";
}

std::string cell(Time time) {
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
                  record.generation, cell(record.start), cell(record.end));
  const std::string after =
      fmt::format("{},{},{},{}", record.blocks, record.degraded_blocks, cell(record.longest_wait),
                  record.root ? to_string(*record.root) : "");
  for (const RankRecord& part : record.ranks) {
    file_.write(fmt::format("{},{},{},{},{},{},{},{},{}\n", before, part.rank.value(),
                            word_for(part.status, punctuality_words), cell(part.lateness),
                            cell(part.episode), part.blocks_sent, cell(part.blocks_missed),
                            part.resends, after));
  }
}

}  // namespace triode

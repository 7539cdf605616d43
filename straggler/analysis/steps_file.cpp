#include "triode/straggler/analysis/steps_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "triode/emu_core/time/quantities.hpp"

namespace triode {

StepsFile::StepsFile(const std::filesystem::path& path) : file_{path} {
  file_.write("version,job,run,step,rank,compute_ms,source,root\n");
}

void StepsFile::on_generation(const GenerationRecord& record) {
  Job& job = jobs_[record.job];
  if (job.run != record.run) {
    end_all_absences(record.job, job);
    job = {.run = record.run};
  }
  job.root = record.root;
  const auto began = std::exchange(job.last_result, record.last_result);
  if (!began) return;  // nothing shows when this step began

  for (const RankRecord& row : record.ranks) {
    if (row.first_sent) {
      end_absence(record.job, job, row.rank);
      write(record.job, job, record.generation, row.rank,
            std::max(*row.first_sent - *began, Duration{}), "measured");
      continue;
    }
    if (row.status != Punctuality::missed) {
      write(record.job, job, record.generation, row.rank, std::nullopt, "unseen");
      continue;
    }
    // It cannot have been ready before the first step that it missed had ended.
    const Absence fresh{.step = record.generation, .began = *began, .likely_end = record.end};
    const auto [absence, is_new] = job.absences.try_emplace(row.rank, fresh);
    if (is_new) continue;
    absence->second.likely_end = *began + ((record.end - *began) / 2);
    write(record.job, job, record.generation, row.rank, std::nullopt, "skipped");
  }
}

void StepsFile::end_absence(JobKey key, Job& job, Rank rank) {
  if (const auto entry = job.absences.extract(rank)) {
    const Absence& absence = entry.mapped();
    write(key, job, absence.step, rank, absence.likely_end - absence.began, "estimated");
  }
}

void StepsFile::end_all_absences(JobKey key, Job& job) {
  while (!job.absences.empty()) end_absence(key, job, job.absences.begin()->first);
}

void StepsFile::write(JobKey key, const Job& job, std::uint32_t step, Rank rank,
                      std::optional<Duration> time, std::string_view source) {
  file_.write(fmt::format("{},{},{},{},{},{},{},{}\n", version, key.id.value(), job.run, step,
                          rank.value(), time ? fmt::format("{:.3f}", in_milliseconds(*time)) : "",
                          source, job.root ? to_string(*job.root) : ""));
}

void StepsFile::commit() {
  for (auto& [key, job] : jobs_) end_all_absences(key, job);
  file_.commit();
}

}  // namespace triode

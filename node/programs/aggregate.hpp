// The part of a switch's report that `aggregate` writes.
#pragma once

#include "triode/node/jobs/jobs_report.hpp"
#include "triode/node/programs/program_entry.hpp"

namespace triode {

// NOLINTNEXTLINE(misc-multiple-inheritance): an interface, and the plain record that it serves
struct AggregateReport final : ProgramReport, JobsReport {
  void write_into(const Json& report) const override { report.set<JobsReport>(*this); }
  void read_from(const Json& report) override { JobsReport::operator=(report.as<JobsReport>()); }
  [[nodiscard]] std::string table() const override {
    return roots_table(*this) + relays_table(*this);
  }
  void add_metrics(Metrics& metrics) const override { add_job_metrics(*this, metrics); }
  void add_counts(std::map<std::string, std::uint64_t>& counts) const override;
  [[nodiscard]] std::string harmless_differences() const override;
};

}  // namespace triode

#pragma once

#include <map>
#include <optional>

#include "triode/straggler/analysis/sighting.hpp"

namespace triode {

// Tells apart the jobs that have one id at different roots.
//
// A plain job has one switch, whose address names it. A full job may have partials and copiers, and
// may move to another root: its epoch ties those together, and its switches tie its runs together.
// Where a snap length cut the epoch off, switches are of one job unless their workers clash.
class JobSorter {
 public:
  static constexpr std::size_t max_switches = 1024;
  static constexpr std::size_t max_jobs = 64;

  // Learns who sends to whom. The further this runs ahead of job_of(), the better.
  void preview(const Sighting& sighting);
  // For a sighting that was previewed. Jobs count from 0. Nothing, if there are too many.
  std::optional<std::size_t> job_of(const Sighting& sighting);

 private:
  using Address = std::uint32_t;

  struct Switch {
    std::map<Rank, Address> senders;
    std::optional<Address> parent;  // to which it was seen to send
    std::optional<std::size_t> job;
  };

  [[nodiscard]] bool clash(const Switch& one, const Switch& other) const;
  [[nodiscard]] Address top_of(Address address) const;
  [[nodiscard]] std::optional<std::size_t> job_by_senders(Address address) const;

  std::map<Address, Switch> switches_;
  std::map<Epoch, std::size_t> jobs_by_epoch_;
  std::size_t job_count_ = 0;
};

}  // namespace triode

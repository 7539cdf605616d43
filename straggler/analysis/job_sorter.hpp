// Tells apart the jobs in a capture that have the same id but different roots.
#pragma once

#include <map>
#include <optional>

#include "triode/straggler/analysis/observed_message.hpp"

namespace triode {

// A plain job has one switch, whose address identifies it. A full job may have partials and
// copiers, and may move to another root: the epoch links those switches, and the switches link the
// job's runs. Where a snap length cut the epoch off, switches belong to one job unless their
// workers' ranks conflict.
class JobSorter {
 public:
  static constexpr std::size_t max_switches = 1024;
  static constexpr std::size_t max_jobs = 64;

  // Learns who sends to whom. The further this runs ahead of job_of(), the better.
  void preview(const ObservedMessage& observed);
  // The index, from 0, of a previewed message's job. Nothing if there are too many jobs.
  std::optional<std::size_t> job_of(const ObservedMessage& observed);

 private:
  using Address = std::uint32_t;

  struct Switch {
    std::map<Rank, Address> senders;
    std::optional<Address> parent;  // to which it was seen to send
    std::optional<std::size_t> job;
  };

  [[nodiscard]] bool conflict(const Switch& one, const Switch& other) const;
  [[nodiscard]] Address top_of(Address address) const;
  [[nodiscard]] std::optional<std::size_t> job_by_senders(Address address) const;

  std::map<Address, Switch> switches_;
  std::map<Epoch, std::size_t> jobs_by_epoch_;
  std::size_t job_count_ = 0;
};

}  // namespace triode

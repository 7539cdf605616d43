#include "triode/straggler/analysis/job_sorter.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace triode {
namespace {

using Clarity = Sighting::Clarity;

constexpr std::size_t max_epochs = 4096;

std::uint32_t as_number(Ipv4Address address) { return std::bit_cast<std::uint32_t>(address); }

}  // namespace

void JobSorter::preview(const Sighting& sighting) {
  const Address address = as_number(sighting.switch_address());
  if (switches_.size() == max_switches && !switches_.contains(address)) return;
  Switch& receiver = switches_[address];
  if (sighting.message.is_from_root()) return;
  const Address sender = as_number(sighting.source);
  receiver.senders.try_emplace(sighting.message.source, sender);
  const auto partial = switches_.find(sender);
  if (partial != switches_.end() && sender != address) partial->second.parent = address;
}

std::optional<std::size_t> JobSorter::job_of(const Sighting& sighting) {
  const auto entry = switches_.find(as_number(sighting.switch_address()));
  if (entry == switches_.end()) return std::nullopt;
  std::optional<std::size_t>& job = entry->second.job;

  const Epoch epoch = sighting.message.epoch;
  if (const auto known = jobs_by_epoch_.find(epoch); known != jobs_by_epoch_.end()) {
    job = known->second;
    return job;
  }
  const bool is_snapped =
      sighting.clarity == Clarity::header_only || sighting.clarity == Clarity::inferred;
  if (!job && is_snapped) job = job_by_senders(entry->first);
  if (!job && job_count_ < max_jobs) job = job_count_++;
  if (job && epoch != Epoch{}) {
    // The switches' addresses bring back those that are still in use.
    if (jobs_by_epoch_.size() == max_epochs) jobs_by_epoch_.clear();
    jobs_by_epoch_.emplace(epoch, *job);
  }
  return job;
}

// Whether two hosts have one rank. A partial sends under a rank that is not its own.
bool JobSorter::clash(const Switch& one, const Switch& other) const {
  return std::ranges::any_of(one.senders, [&](const auto& entry) {
    const auto rival = other.senders.find(entry.first);
    return rival != other.senders.end() && rival->second != entry.second &&
           !switches_.contains(rival->second) && !switches_.contains(entry.second);
  });
}

JobSorter::Address JobSorter::top_of(Address address) const {
  for (std::size_t level = 0; level < max_relays; ++level) {
    address = switches_.at(address).parent.value_or(address);
  }
  return address;
}

std::optional<std::size_t> JobSorter::job_by_senders(Address address) const {
  const Address top = top_of(address);
  std::set<std::size_t> ruled_out;
  for (const auto& [other_address, other] : switches_) {
    if (!other.job) continue;
    const Address other_top = top_of(other_address);
    if (other_top == top) return other.job;
    const bool has_other_root = top != address && other_top != other_address;
    if (has_other_root || clash(switches_.at(address), other)) ruled_out.insert(*other.job);
  }
  for (std::size_t job = 0; job < job_count_; ++job) {
    if (!ruled_out.contains(job)) return job;
  }
  return std::nullopt;
}

}  // namespace triode

#include "triode/straggler/analysis/job_sorter.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace triode {
namespace {

using Completeness = ObservedMessage::Completeness;

constexpr std::size_t max_epochs = 4096;

std::uint32_t as_number(Ipv4Address address) { return std::bit_cast<std::uint32_t>(address); }

}  // namespace

void JobSorter::preview(const ObservedMessage& observed) {
  const Address address = as_number(observed.switch_address());
  if (switches_.size() == max_switches && !switches_.contains(address)) return;
  Switch& receiver = switches_[address];
  if (observed.message.is_from_root()) return;
  const Address sender = as_number(observed.source);
  receiver.senders.try_emplace(observed.message.source, sender);
  const auto partial = switches_.find(sender);
  if (partial != switches_.end() && sender != address) partial->second.parent = address;
}

std::optional<std::size_t> JobSorter::job_of(const ObservedMessage& observed) {
  const auto entry = switches_.find(as_number(observed.switch_address()));
  if (entry == switches_.end()) return std::nullopt;
  std::optional<std::size_t>& job = entry->second.job;

  const Epoch epoch = observed.message.epoch;
  if (const auto known = jobs_by_epoch_.find(epoch); known != jobs_by_epoch_.end()) {
    job = known->second;
    return job;
  }
  const bool is_snapped = observed.completeness == Completeness::header_only ||
                          observed.completeness == Completeness::inferred;
  if (!job && is_snapped) job = job_by_senders(entry->first);
  if (!job && job_count_ < max_jobs) job = job_count_++;
  if (job && epoch != Epoch{}) {
    // Forgetting epochs is safe: those still in use are learned again from their switches'
    // addresses.
    if (jobs_by_epoch_.size() == max_epochs) jobs_by_epoch_.clear();
    jobs_by_epoch_.emplace(epoch, *job);
  }
  return job;
}

// Whether two different hosts send under one rank. Partials are ignored, since they send under a
// rank of one of their workers.
bool JobSorter::conflict(const Switch& one, const Switch& other) const {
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
    if (has_other_root || conflict(switches_.at(address), other)) ruled_out.insert(*other.job);
  }
  for (std::size_t job = 0; job < job_count_; ++job) {
    if (!ruled_out.contains(job)) return job;
  }
  return std::nullopt;
}

}  // namespace triode

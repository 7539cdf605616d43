// Counters of what happened to a switch's frames: forwarded, consumed, or dropped and why.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "triode/emu_core/fabric/port.hpp"

namespace triode {

class DropCounts {
 public:
  using ByReason = std::map<std::string, std::uint64_t, std::less<>>;

  void add(DropReason reason, std::uint64_t frames = 1);
  void add(const DropCounts& more) {
    for (const auto& [reason, frames] : more.counts_) counts_[reason] += frames;
  }
  [[nodiscard]] std::uint64_t of(std::string_view reason) const;
  [[nodiscard]] std::uint64_t total() const;
  [[nodiscard]] const ByReason& by_reason() const { return counts_; }

 private:
  ByReason counts_;
};

// Accounts for every frame that entered a switch. A datagram that offload had merged with others
// counts as a frame of its own.
struct Ledger {
  std::uint64_t frames_in = 0;
  std::uint64_t forwarded = 0;
  std::uint64_t consumed = 0;
  DropCounts dropped;

  // The frames that wait for a thread, have one, or wait to be put back in order.
  [[nodiscard]] std::uint64_t in_flight() const {
    return frames_in - forwarded - consumed - dropped.total();
  }
};

}  // namespace triode

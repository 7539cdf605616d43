// What each worker of a plain job put into each block. That format has no epoch, so only the values
// can tell a packet that is sent again from a script that runs again.
//
// Trio-ML has no such check, so it is kept out of the chip's tables, and takes no modelled time.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "triode/aggregation/roles/courier.hpp"
#include "triode/aggregation/roles/job.hpp"

namespace triode {

class Fingerprints {
 public:
  Fingerprints(const JobSettings& job, const JobLayout& layout)
      : workers_{job.workers}, history_{layout.history}, prints_(history_ * workers_) {}

  void note(const Received& contribution) {
    prints_[place_of(contribution.message)] = print_of(contribution);
  }
  // Only for a block that its sender is in.
  [[nodiscard]] bool differs(const Received& contribution) const {
    return prints_[place_of(contribution.message)] != print_of(contribution);
  }

 private:
  [[nodiscard]] std::size_t place_of(const Message& message) const {
    return ((message.block.index % history_) * workers_) + message.source.value();
  }
  static std::uint32_t print_of(const Received& contribution) {
    const Bytes values = contribution.values.bytes();
    const std::string_view text{reinterpret_cast<const char*>(values.data()), values.size()};
    return static_cast<std::uint32_t>(std::hash<std::string_view>{}(text));
  }

  std::size_t workers_;
  std::size_t history_;
  std::vector<std::uint32_t> prints_;
};

}  // namespace triode

// A hash of the values that each worker of a `plain` job put into each block. That format has no
// epoch, so only the values can tell a retransmission from a script that runs again.
//
// Trio-ML has no such check, so it is kept out of the chip's tables, and takes no modelled time.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "triode/aggregation/roles/job.hpp"
#include "triode/aggregation/roles/message_sender.hpp"

namespace triode {

class RerunDetector {
 public:
  RerunDetector(const JobSettings& job, const JobLayout& layout)
      : workers_{job.workers}, history_{layout.history}, hashes_(history_ * workers_) {}

  void note(const ReceivedMessage& contribution) {
    hashes_[index_of(contribution.message)] = hash_of(contribution);
  }
  // Whether the values differ from those noted. The sender must already be in the block.
  [[nodiscard]] bool differs(const ReceivedMessage& contribution) const {
    return hashes_[index_of(contribution.message)] != hash_of(contribution);
  }

 private:
  [[nodiscard]] std::size_t index_of(const Message& message) const {
    return ((message.block.index % history_) * workers_) + message.source.value();
  }
  static std::uint32_t hash_of(const ReceivedMessage& contribution) {
    const Bytes values = contribution.values.bytes();
    const std::string_view text{reinterpret_cast<const char*>(values.data()), values.size()};
    return static_cast<std::uint32_t>(std::hash<std::string_view>{}(text));
  }

  std::size_t workers_;
  std::size_t history_;
  std::vector<std::uint32_t> hashes_;
};

}  // namespace triode

// A tcpdump filter expression, compiled by libpcap. Only Ethernet frames can match it.
#pragma once

#include <memory>
#include <string>

#include "triode/pcap_io/files/capture_file.hpp"

namespace triode {

class FrameFilter {
 public:
  static constexpr std::size_t max_expression = 16'384;

  // Throws an InputError.
  explicit FrameFilter(const std::string& expression);

  [[nodiscard]] bool matches(const CapturedFrame& frame) const;

 private:
  struct Compiled;

  std::shared_ptr<Compiled> program_;
};

}  // namespace triode

#pragma once

#include <memory>
#include <string>

#include "triode/pcap_io/files/capture_file.hpp"

namespace triode {

// One of tcpdump's expressions, for Ethernet. No frame of another link type matches it.
class FrameFilter {
 public:
  static constexpr std::size_t longest_expression = 16'384;

  // Throws an InputError.
  explicit FrameFilter(const std::string& expression);

  [[nodiscard]] bool matches(const CapturedFrame& frame) const;

 private:
  struct Compiled;

  std::shared_ptr<Compiled> program_;
};

}  // namespace triode

// An InputStream over bytes in memory, so that a fuzzer's input can stand in for a file.
#pragma once

#include <algorithm>

#include "triode/platform/files/input_stream.hpp"

namespace triode {

class MemoryStream final : public InputStream {
 public:
  explicit MemoryStream(Bytes bytes) : rest_{bytes} {}

  [[nodiscard]] std::string name() const override { return "memory"; }
  std::size_t read(MutableBytes into) override {
    const std::size_t count = std::min(into.size(), rest_.size());
    std::ranges::copy(rest_.first(count), into.begin());
    rest_ = rest_.subspan(count);
    return count;
  }

 private:
  Bytes rest_;
};

}  // namespace triode

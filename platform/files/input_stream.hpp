// A stream of bytes that is read once from the start, such as a file that may be gzipped.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/net/bytes.hpp"
#include "triode/emu_core/pinned.hpp"

namespace triode {

class InputStream : public Interface {
 public:
  // A file, or standard input for "-". If it holds gzip, it is unpacked. Throws an InputError.
  static std::unique_ptr<InputStream> open(const std::string& path);

  // For messages.
  [[nodiscard]] virtual std::string name() const = 0;
  // Fills `into`, or as much of it as there is. Damaged gzip is an InputError.
  virtual std::size_t read(MutableBytes into) = 0;

  [[nodiscard]] virtual bool is_compressed() const { return false; }
  // Whether read() has found that the compressed data is truncated.
  [[nodiscard]] virtual bool ended_early() const { return false; }
  // The fraction that has been read, if the size is known.
  [[nodiscard]] virtual std::optional<double> share_read() const { return std::nullopt; }
};

}  // namespace triode

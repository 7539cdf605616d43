#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/net/bytes.hpp"
#include "triode/emu_core/pinned.hpp"

namespace triode {

// Bytes that are read once, from the start.
class InputStream : public Interface {
 public:
  // A file, or standard input for "-". If it holds gzip, it is unpacked. Throws an InputError.
  static std::unique_ptr<InputStream> open(const std::string& path);

  // For messages.
  [[nodiscard]] virtual std::string name() const = 0;
  // Fills `into`, or as much of it as there is. Damaged gzip is an InputError.
  virtual std::size_t read(MutableBytes into) = 0;

  [[nodiscard]] virtual bool is_packed() const { return false; }
  // Whether read() has met the end of packed data that should have gone on.
  [[nodiscard]] virtual bool ended_early() const { return false; }
  // From 0 to 1, if the size is known.
  [[nodiscard]] virtual std::optional<double> share_read() const { return std::nullopt; }
};

}  // namespace triode

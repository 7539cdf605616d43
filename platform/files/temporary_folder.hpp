// A new folder that only its user can enter, and that goes with this object.
#pragma once

#include <filesystem>

#include "triode/emu_core/pinned.hpp"

namespace triode {

class TemporaryFolder : Pinned {
 public:
  // Throws a RunError.
  TemporaryFolder();
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace triode

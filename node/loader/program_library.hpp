// A user's program, loaded from its file. Failures are InputErrors. It must outlive the switches
// that it was loaded into.
#pragma once

#include "triode/chip/core/switch.hpp"
#include "triode/chip/firmware.hpp"
#include "triode/node/loader/shared_library.hpp"

namespace triode {

class ProgramLibrary : Pinned {
 public:
  explicit ProgramLibrary(std::filesystem::path path);

  [[nodiscard]] std::string name() const;
  void load_into(Switch& target, const Settings& options) const;

 private:
  SharedLibrary library_;
  const entry::ProgramPoint& entry_;
};

}  // namespace triode

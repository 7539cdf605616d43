#pragma once

#include <string>

#include "triode/chip/loader/shared_library.hpp"
#include "triode/chip/switch.hpp"

namespace triode {

namespace entry {
struct Point;
}

// A user's program, loaded from its file. Failures are InputErrors. It must outlive the switches
// that it was loaded into.
class ProgramLibrary : Pinned {
 public:
  explicit ProgramLibrary(std::filesystem::path path);

  [[nodiscard]] std::string name() const;
  void load_into(Switch& target, const Settings& options) const;

 private:
  SharedLibrary library_;
  const entry::Point& entry_;
};

}  // namespace triode

#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "triode/chip/switch.hpp"
#include "triode/emu_core/files/settings.hpp"

namespace triode {

namespace entry {
struct Point;
}

// A user's program, loaded from its file. Its code runs with all of this process's rights.
// Failures are InputErrors. It must outlive the switches that it was loaded into.
class ProgramLibrary : Pinned {
 public:
  explicit ProgramLibrary(std::filesystem::path path);

  [[nodiscard]] std::string name() const;
  void load_into(Switch& target, const Settings& options) const;

 private:
  struct Unload {
    void operator()(void* handle) const;
  };

  std::filesystem::path path_;
  std::unique_ptr<void, Unload> handle_;
  const entry::Point* entry_ = nullptr;
};

}  // namespace triode

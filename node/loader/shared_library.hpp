// A user's library, or source that is built on demand. Its code runs with all of this process's
// rights, and it must outlive whatever that code has made. Failures are InputErrors.
#pragma once

#include "triode/emu_core/options/options.hpp"
#include "triode/emu_core/pinned.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode {

class SharedLibrary : Pinned {
 public:
  explicit SharedLibrary(std::filesystem::path path);

  // What the function of that name returns. `if_absent` is the error if there is none.
  template <class ProgramPoint, class Returned = ProgramPoint>
  [[nodiscard]] const ProgramPoint& entry(const char* name, std::string_view if_absent) const {
    auto* const function = reinterpret_cast<const Returned* (*)()>(symbol(name));
    // A search also goes through libtriode, whose list of apps is empty.
    const Returned* point = function != nullptr ? function() : nullptr;
    if (point == nullptr) refuse(if_absent);
    return *static_cast<const ProgramPoint*>(point);
  }
  [[noreturn]] void refuse(std::string_view problem) const;

  // Runs a constructor of the library's, and refuses any option that it does not ask for.
  void start_with(const Settings& options,
                  const std::function<void(const Options&)>& construct) const;

 private:
  struct Unload {
    void operator()(void* handle) const;
  };

  [[nodiscard]] void* symbol(const char* name) const;

  std::filesystem::path path_;
  std::unique_ptr<void, Unload> handle_;
};

}  // namespace triode

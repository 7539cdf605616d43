// One of the apps in a user's library. Failures are InputErrors.
#pragma once

#include "triode/host/app.hpp"
#include "triode/node/loader/shared_library.hpp"

namespace triode {

// It must outlive the apps that it has made.
class AppLibrary : Pinned {
 public:
  explicit AppLibrary(std::filesystem::path path);

  // The name of the app that `wanted` names or, with none, of the only one.
  [[nodiscard]] std::string choose(const std::optional<std::string>& wanted) const;
  [[nodiscard]] std::unique_ptr<App> make(std::string_view name, Host& host,
                                          const Settings& options) const;

 private:
  SharedLibrary library_;
  std::map<std::string_view, entry::AppPoint::Make> apps_;
};

}  // namespace triode

#include "triode/node/loader/app_library.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace triode {

AppLibrary::AppLibrary(std::filesystem::path path) : library_{std::move(path)} {
  constexpr std::string_view if_absent =
      "this holds no app; end its source with TRIODE_APP(\"name\", Class)";
  for (const auto* point = &library_.entry<entry::AppPoint, void>("triode_apps_v1", if_absent);
       point != nullptr; point = point->earlier) {
    if (!apps_.emplace(point->name, point->make).second)
      library_.refuse(fmt::format("two of its apps are named '{}'", point->name));
  }
}

std::string AppLibrary::choose(const std::optional<std::string>& wanted) const {
  std::vector<std::string_view> names;
  names.reserve(apps_.size());
  for (const auto& [name, make] : apps_) names.push_back(name);
  if (!wanted && names.size() > 1)
    library_.refuse(fmt::format("name one of its apps: {}", fmt::join(names, ", ")));
  if (wanted && !apps_.contains(*wanted))
    library_.refuse(fmt::format("it has no app '{}'; {}", *wanted, suggestion(*wanted, names)));
  return wanted.value_or(std::string{names.front()});
}

std::unique_ptr<App> AppLibrary::make(std::string_view name, Host& host,
                                      const Settings& options) const {
  std::unique_ptr<App> app;
  library_.start_with(options, [&](const Options& given) { app = apps_.at(name)(host, given); });
  return app;
}

}  // namespace triode

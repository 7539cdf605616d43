#include "triode/platform/system/installation.hpp"

#include <dlfcn.h>

namespace triode {

std::filesystem::path this_library() {
  static constexpr char within_it = 0;
  Dl_info self{};
  ::dladdr(&within_it, &self);
  return std::filesystem::canonical(self.dli_fname);
}

std::filesystem::path home_folder() {
  const std::filesystem::path beside = this_library().parent_path();
  return std::filesystem::is_directory(beside / "triode") ? beside / "triode" : beside;
}

}  // namespace triode

#include "triode/platform/files/temporary_folder.hpp"

#include <cstdlib>

#include "triode/platform/files/descriptor.hpp"

namespace triode {

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "triode-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw_system_error("make a temporary folder");
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace triode

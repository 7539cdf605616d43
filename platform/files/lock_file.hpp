// A lock between processes, held on a file.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>

#include "triode/platform/files/descriptor.hpp"

namespace triode {

// A POSIX record lock, which also works over NFS. It is released with this object or with its
// process, however that ends, and children do not inherit it. Failures are RunErrors.
class LockFile {
 public:
  // Makes the file if need be, and takes no lock yet.
  explicit LockFile(const std::filesystem::path& path);

  [[nodiscard]] bool try_to_lock() const;
  // Blocks until it has the lock.
  void lock() const;
  // The other process that holds the lock, if one does.
  [[nodiscard]] std::optional<pid_t> holder() const;

 private:
  Descriptor file_;
};

}  // namespace triode

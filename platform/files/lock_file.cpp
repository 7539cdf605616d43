#include "triode/platform/files/lock_file.hpp"

#include <fcntl.h>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {
namespace {

constexpr struct flock whole_file{.l_type = F_WRLCK, .l_whence = SEEK_SET};

}  // namespace

LockFile::LockFile(const std::filesystem::path& path)
    : file_{checked(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666),
                    "open " + path.string())} {}

bool LockFile::try_to_lock() const { return ::fcntl(file_.get(), F_SETLK, &whole_file) == 0; }

void LockFile::lock() const { checked(::fcntl(file_.get(), F_SETLKW, &whole_file), "lock a file"); }

std::optional<pid_t> LockFile::holder() const {
  struct flock other = whole_file;
  checked(::fcntl(file_.get(), F_GETLK, &other), "test a lock");
  return other.l_type != F_UNLCK ? std::optional{other.l_pid} : std::nullopt;
}

}  // namespace triode

#include "triode/platform/files/safe_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>

#include <cerrno>
#include <random>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/net/copy_bytes.hpp"

namespace triode {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t write_size = 1U << 20U;
constexpr std::size_t growth = 1U << 14U;
constexpr mode_t usual_mode = 0666;

}  // namespace

SafeFile::SafeFile(fs::path path) : path_{std::move(path)} {
  std::error_code ignored;
  const fs::file_status older = fs::status(path_, ignored);
  if (fs::exists(older) && !fs::is_regular_file(older)) {
    file_ = Descriptor{::open(path_.c_str(), O_WRONLY | O_CLOEXEC)};
  } else if (!fs::exists(older) || ::access(path_.c_str(), W_OK) == 0) {
    if (fs::exists(older)) path_ = fs::canonical(path_);  // write through a symbolic link
    open_draft();
  }
  if (!file_.is_open()) {
    throw InputError{fmt::format("cannot write {}: {}", path_.string(), error_text(errno))};
  }
  if (fs::is_regular_file(older)) ::fchmod(file_.get(), static_cast<mode_t>(older.permissions()));
}

// A file with no name vanishes even if the process is killed, but not every file system has them.
void SafeFile::open_draft() {
  const fs::path folder = path_.has_parent_path() ? path_.parent_path() : ".";
  draft_ = folder / fmt::format(".triode-{:08x}.part", std::random_device{}());
  file_ = Descriptor{::open(folder.c_str(), O_WRONLY | O_CLOEXEC | O_TMPFILE, usual_mode)};
  draft_is_unnamed_ = file_.is_open();
  if (draft_is_unnamed_) return;
  file_ = Descriptor{::open(draft_.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, usual_mode)};
}

SafeFile::~SafeFile() {
  if (!draft_.empty()) ::unlink(draft_.c_str());
}

void SafeFile::write(Bytes piece) { copy_bytes(extend(piece.size()), piece); }

void SafeFile::make_room(std::size_t size) {
  if (pending_ + size > write_size) draft_.empty() ? flush() : write_behind();
  buffer_.resize(std::max(buffer_.size(), pending_ + size + growth));
}

void SafeFile::limit_waits_to(Duration timeout) {
  write_timeout_ = timeout;
  checked(::fcntl(file_.get(), F_SETFL, O_NONBLOCK), "write " + path_.string());
}

bool SafeFile::wait_until_writable() const {
  pollfd request{.fd = file_.get(), .events = POLLOUT};
  const auto limit = std::chrono::ceil<std::chrono::milliseconds>(write_timeout_);
  return ::poll(&request, 1, static_cast<int>(limit.count())) != 0;
}

void SafeFile::write_behind() {
  if (writing_.valid()) writing_.get();
  std::swap(buffer_, full_buffer_);
  // The other core's cache has this memory. Zeroing it as it grows takes it back faster than small
  // writes do.
  buffer_.clear();
  writing_ =
      std::async(&SafeFile::write_out, this, Bytes{full_buffer_}.first(std::exchange(pending_, 0)));
}

void SafeFile::flush() {
  if (writing_.valid()) writing_.get();
  write_out(Bytes{buffer_}.first(pending_));
  pending_ = 0;
}

void SafeFile::write_out(Bytes bytes) {
  for (Bytes rest = bytes; !rest.empty();) {
    const ssize_t written = ::write(file_.get(), rest.data(), rest.size());
    if (written < 0) {
      const int error = errno;
      if (error == EINTR || (error == EAGAIN && wait_until_writable())) continue;
      const std::string cause = error == EAGAIN ? "its reader has stopped" : error_text(error);
      [[maybe_unused]] const int fails_on_a_pipe = ::ftruncate(file_.get(), size_);
      throw RunError{fmt::format("cannot write {}: {}", path_.string(), cause)};
    }
    rest = rest.subspan(static_cast<std::size_t>(written));
  }
  size_ += static_cast<off_t>(bytes.size());
}

std::optional<fs::path> SafeFile::divert_to_partial_name() {
  if (writing_.valid()) writing_.wait();  // it reads the path
  std::error_code ignored;
  if (draft_.empty() || !fs::exists(path_, ignored)) return std::nullopt;
  const fs::path older = path_;
  for (std::size_t number = 1; fs::exists(fs::symlink_status(path_, ignored)); ++number) {
    path_.replace_filename(fmt::format("{}.partial{}{}", older.stem().string(),
                                       number > 1 ? fmt::format("-{}", number) : "",
                                       older.extension().string()));
  }
  return path_;
}

void SafeFile::commit() {
  flush();
  if (draft_.empty()) return;
  const std::string action = "write " + path_.string();
  checked(::fdatasync(file_.get()), action);
  if (draft_is_unnamed_) {
    const std::string self = fmt::format("/proc/self/fd/{}", file_.get());
    checked(::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW), action);
  }
  checked(::rename(draft_.c_str(), path_.c_str()), action);
  draft_.clear();
}

}  // namespace triode

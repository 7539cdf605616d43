#include "triode/platform/files/input_stream.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <vector>

#include "triode/platform/files/descriptor.hpp"

namespace triode {
namespace {

// zlib's gzread() would silently drop a plain file that is joined to a gzipped one.
class FileStream final : public InputStream {
 public:
  explicit FileStream(const std::string& path) : name_{path == "-" ? "standard input" : path} {
    if (path == "-" && ::isatty(STDIN_FILENO) != 0) {
      throw InputError{"standard input is a terminal; pipe the data into it, or name a file"};
    }
    file_ = Descriptor{path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                   : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    if (!file_.is_open()) throw unreadable(error_text(errno));
    struct stat status{};
    if (::fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode)) size_ = status.st_size;
    constexpr int gzip_only = 16;
    if (inflateInit2(&zlib_, gzip_only + MAX_WBITS) != Z_OK) throw std::bad_alloc{};
  }
  ~FileStream() override { ::inflateEnd(&zlib_); }

  [[nodiscard]] std::string name() const override { return name_; }

  std::size_t read(MutableBytes into) override {
    MutableBytes rest = into;
    while (!rest.empty() && state_ != State::ended) {
      if (state_ == State::at_boundary) {
        state_ = what_follows();
      } else {
        rest = rest.subspan(state_ == State::compressed ? decompress(rest) : copy(rest));
      }
    }
    return into.size() - rest.size();
  }

  [[nodiscard]] bool is_compressed() const override { return is_compressed_; }
  [[nodiscard]] bool ended_early() const override { return ended_early_; }
  [[nodiscard]] std::optional<double> share_read() const override {
    if (size_ <= 0) return std::nullopt;
    return std::min(static_cast<double>(bytes_read_) / static_cast<double>(size_), 1.0);
  }

 private:
  // A boundary is the file's start, or the end of one of gzip's members.
  enum class State : std::uint8_t { at_boundary, compressed, plain, ended };

  std::size_t read_raw(MutableBytes into) {
    for (;;) {
      const ssize_t count = ::read(file_.get(), into.data(), into.size());
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) throw unreadable(error_text(errno));
      bytes_read_ += count;
      return static_cast<std::size_t>(count);
    }
  }

  // Returns whether `unread_` now has that many bytes.
  bool fill(std::size_t size) {
    while (unread_.size() < size) {
      const std::size_t kept = unread_.size();
      if (kept > 0) std::memmove(buffer_.data(), unread_.data(), kept);
      const std::size_t count = read_raw(MutableBytes{buffer_}.subspan(kept));
      unread_ = MutableBytes{buffer_}.first(kept + count);
      if (count == 0) return false;
    }
    return true;
  }

  State what_follows() {
    // Zeros may pad gzip to a whole block.
    while (is_compressed_ && fill(1) && unread_[0] == 0) unread_ = unread_.subspan(1);
    if (!fill(2) || unread_[0] != 0x1F || unread_[1] != 0x8B) return State::plain;
    is_compressed_ = true;
    ::inflateReset(&zlib_);
    return State::compressed;
  }

  std::size_t copy(MutableBytes into) {
    if (unread_.empty()) {
      const std::size_t count = read_raw(into);
      if (count == 0) state_ = State::ended;
      return count;
    }
    const std::size_t count = std::min(into.size(), unread_.size());
    std::memcpy(into.data(), unread_.data(), count);
    unread_ = unread_.subspan(count);
    return count;
  }

  std::size_t decompress(MutableBytes into) {
    fill(1);
    const auto room = static_cast<uInt>(std::min<std::size_t>(into.size(), UINT32_MAX));
    zlib_.next_in = unread_.data();
    zlib_.avail_in = static_cast<uInt>(unread_.size());
    zlib_.next_out = into.data();
    zlib_.avail_out = room;
    const int status = ::inflate(&zlib_, Z_NO_FLUSH);
    unread_ = unread_.last(zlib_.avail_in);
    if (status == Z_STREAM_END) {
      state_ = State::at_boundary;
    } else if (status == Z_BUF_ERROR) {
      state_ = State::ended;
      ended_early_ = true;
    } else if (status != Z_OK) {
      throw unreadable("its gzip data is damaged");
    }
    return room - zlib_.avail_out;
  }

  [[nodiscard]] InputError unreadable(std::string_view cause) const {
    return InputError{fmt::format("cannot read {}: {}", name_, cause)};
  }

  std::string name_;
  off_t size_ = 0;
  off_t bytes_read_ = 0;
  Descriptor file_;
  std::vector<std::uint8_t> buffer_ = std::vector<std::uint8_t>(1U << 16U);
  MutableBytes unread_;  // of the buffer
  z_stream zlib_{};
  State state_ = State::at_boundary;
  bool is_compressed_ = false;
  bool ended_early_ = false;
};

}  // namespace

std::unique_ptr<InputStream> InputStream::open(const std::string& path) {
  return std::make_unique<FileStream>(path);
}

}  // namespace triode

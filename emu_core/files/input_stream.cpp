#include "triode/emu_core/files/input_stream.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>

namespace triode {
namespace {

class FileStream final : public InputStream {
 public:
  explicit FileStream(const std::string& path) : name_{path == "-" ? "standard input" : path} {
    if (path == "-" && ::isatty(STDIN_FILENO) != 0) {
      throw InputError{"standard input is a terminal; pipe the data into it, or name a file"};
    }
    const int descriptor = path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                       : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) throw unreadable(error_text(errno));
    struct stat status{};
    if (::fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) size_ = status.st_size;
    file_.reset(::gzdopen(descriptor, "rb"));
    if (!file_) {
      ::close(descriptor);
      throw std::bad_alloc{};
    }
    ::gzbuffer(file_.get(), 1U << 16U);
  }

  [[nodiscard]] std::string name() const override { return name_; }

  std::size_t read(MutableBytes into) override {
    const std::size_t count = ::gzfread(into.data(), 1, into.size(), file_.get());
    if (count == into.size()) return count;
    const int cause = errno;
    if (status() == Z_ERRNO) throw unreadable(error_text(cause));
    if (status() != Z_OK && !ended_early()) throw unreadable("its gzip data is damaged");
    return count;
  }

  [[nodiscard]] bool is_packed() const override { return ::gzdirect(file_.get()) == 0; }
  [[nodiscard]] bool ended_early() const override { return status() == Z_BUF_ERROR; }
  [[nodiscard]] std::optional<double> share_read() const override {
    if (size_ <= 0) return std::nullopt;
    return std::min(static_cast<double>(::gzoffset(file_.get())) / static_cast<double>(size_), 1.0);
  }

 private:
  struct Close {
    void operator()(gzFile file) const { ::gzclose_r(file); }
  };

  [[nodiscard]] int status() const {
    int code = Z_OK;
    ::gzerror(file_.get(), &code);
    return code;
  }

  [[nodiscard]] InputError unreadable(std::string_view cause) const {
    return InputError{fmt::format("cannot read {}: {}", name_, cause)};
  }

  std::string name_;
  off_t size_ = 0;
  std::unique_ptr<gzFile_s, Close> file_;
};

}  // namespace

std::unique_ptr<InputStream> InputStream::open(const std::string& path) {
  return std::make_unique<FileStream>(path);
}

}  // namespace triode

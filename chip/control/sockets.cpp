#include "triode/chip/control/sockets.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <cerrno>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/net/sockets.hpp"
#include "triode/emu_core/time/quantities.hpp"

namespace triode {
namespace {

namespace fs = std::filesystem;

constexpr int backlog = 64;

Descriptor open_stream(int family, int flags) {
  return Descriptor{
      checked(::socket(family, SOCK_STREAM | SOCK_CLOEXEC | flags, 0), "open a socket")};
}

sockaddr_un address_of(const fs::path& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string& text = path.native();
  if (text.empty() || text.size() >= sizeof address.sun_path) {
    throw InputError{fmt::format("'{}': a socket's path is 1 to {} bytes long; give another", text,
                                 sizeof address.sun_path - 1)};
  }
  std::ranges::copy(text, std::begin(address.sun_path));
  return address;
}

void remove_if_stale(const fs::path& path, const sockaddr_un& address) {
  std::error_code absent;
  const fs::file_status status = fs::symlink_status(path, absent);
  if (!fs::exists(status)) return;
  if (!fs::is_socket(status)) {
    throw InputError{
        fmt::format("{} exists, and is no socket; give the socket another path", path.string())};
  }
  const Descriptor probe = open_stream(AF_UNIX, SOCK_NONBLOCK);
  if (::connect(probe.get(), as_sockaddr(address), sizeof address) == 0 || errno != ECONNREFUSED) {
    throw InputError{fmt::format("{} is in use; give each switch its own socket", path.string())};
  }
  ::unlink(path.c_str());
}

ino_t inode_at(const fs::path& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace

ControlSocket::ControlSocket(fs::path path)
    : path_{std::move(path)}, socket_{open_stream(AF_UNIX, SOCK_NONBLOCK)} {
  const sockaddr_un address = address_of(path_);
  remove_if_stale(path_, address);
  // Linux makes the file with the socket's mode, so it is never open to others for an instant.
  checked(::fchmod(socket_.get(), S_IRUSR | S_IWUSR), "make a socket private");
  if (::bind(socket_.get(), as_sockaddr(address), sizeof address) < 0) {
    throw InputError{
        fmt::format("cannot make the socket {}: {}", path_.string(), error_text(errno))};
  }
  inode_ = inode_at(path_);
  checked(::listen(socket_.get(), backlog), "listen on " + path_.string());
}

ControlSocket::~ControlSocket() {
  if (inode_at(path_) == inode_) ::unlink(path_.c_str());
}

std::string ask(const fs::path& path, std::string_view request, Duration patience) {
  const sockaddr_un address = address_of(path);
  const Descriptor socket = open_stream(AF_UNIX, 0);
  const timeval limit{.tv_sec = std::chrono::ceil<std::chrono::seconds>(patience).count()};
  for (const int direction : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    checked(set_option(socket, SOL_SOCKET, direction, limit), "set a socket's time-out");
  }
  const auto done = [&](ssize_t result) {
    if (result >= 0) return static_cast<std::size_t>(result);
    if (errno == EAGAIN) {
      throw RunError{fmt::format("the switch at {} has not answered for {}", path.string(),
                                 to_string(patience))};
    }
    const std::string cause = error_text(errno);
    throw RunError{fmt::format("cannot reach a switch at {}: {}; {}", path.string(), cause,
                               errno == EACCES
                                   ? "only the user who started it can"
                                   : "start one with `triode run --control` and that path")};
  };

  done(::connect(socket.get(), as_sockaddr(address), sizeof address));
  while (!request.empty()) {
    request.remove_prefix(done(::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL)));
  }
  std::string answer;
  std::array<char, 1U << 16U> piece{};
  while (const std::size_t size = done(::recv(socket.get(), piece.data(), piece.size(), 0))) {
    answer.append(piece.data(), size);
  }
  return answer;
}

Descriptor listen_on_loopback(std::uint16_t port) {
  Descriptor socket = open_stream(AF_INET, SOCK_NONBLOCK);
  checked(set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1), "reuse a port");
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = network_order(port),
                            .sin_addr = {network_order(std::uint32_t{INADDR_LOOPBACK})}};
  if (::bind(socket.get(), as_sockaddr(address), sizeof address) < 0 ||
      ::listen(socket.get(), backlog) < 0) {
    const int cause = errno;
    throw RunError{fmt::format("cannot listen on 127.0.0.1:{}: {}; {}", port, error_text(cause),
                               cause == EADDRNOTAVAIL ? "run `ip link set lo up` first"
                                                      : "give another port, or 0 for any")};
  }
  return socket;
}

std::uint16_t local_port_of(const Descriptor& socket) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  checked(::getsockname(socket.get(), as_sockaddr(address), &size), "name a socket");
  return network_order(address.sin_port);
}

}  // namespace triode

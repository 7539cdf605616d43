#include "triode/platform/system/namespaces.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/capability.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <future>
#include <string_view>

namespace triode {
namespace {

// Only root keeps its capabilities in the programs that it starts.
bool is_privileged() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  constexpr unsigned needed = (1U << CAP_SYS_ADMIN) | (1U << CAP_NET_ADMIN) | (1U << CAP_NET_RAW);
  return ::geteuid() == 0 && ::syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets[0].effective & needed) == needed;
}

bool write_to(const char* path, std::string_view text) {
  const Descriptor file{::open(path, O_WRONLY | O_CLOEXEC)};
  return file.is_open() && ::write(file.get(), text.data(), text.size()) >= 0;
}

[[noreturn]] void throw_not_allowed() {
  const std::string cause = error_text(errno);
  throw NamespacesNotAllowed{fmt::format(
      "no permission to make network namespaces ({}); run as root (sudo), or allow unprivileged "
      "user namespaces. A container needs --privileged",
      cause)};
}

}  // namespace

void gain_network_privilege() {
  if (is_privileged()) return;
  const std::string user_map = fmt::format("0 {} 1", ::geteuid());
  const std::string group_map = fmt::format("0 {} 1", ::getegid());
  if (::unshare(CLONE_NEWUSER) < 0 || !write_to("/proc/self/setgroups", "deny") ||
      !write_to("/proc/self/uid_map", user_map) || !write_to("/proc/self/gid_map", group_map)) {
    throw_not_allowed();
  }
}

// unshare() runs on a temporary thread, so that the caller stays in its own namespace.
NetworkNamespace::NetworkNamespace()
    : descriptor_{std::async(std::launch::async, [] {
                    if (::unshare(CLONE_NEWNET) < 0) throw_not_allowed();
                    return Descriptor{
                        checked(::open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC),
                                "hold a network namespace")};
                  }).get()} {}

NetworkNamespace::NetworkNamespace(const std::string& path)
    : descriptor_{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)} {
  if (!descriptor_.is_open()) {
    const int cause = errno;
    throw RunError{fmt::format(
        "cannot open the network namespace {}: {}; {}", path, error_text(cause),
        cause == ENOENT ? "give a process that is running, or a name that `ip netns` lists"
                        : "run as root (sudo)")};
  }
  if (::ioctl(descriptor_.get(), NS_GET_NSTYPE) != CLONE_NEWNET) {
    throw RunError{fmt::format("{} is no network namespace", path)};
  }
}

void NetworkNamespace::visit(const std::function<void()>& action) const {
  std::async(std::launch::async, [&] {
    if (::setns(descriptor_.get(), CLONE_NEWNET) < 0) {
      const std::string cause = error_text(errno);
      throw RunError{
          fmt::format("cannot enter a network namespace: {}; run as root (sudo)", cause)};
    }
    action();
  }).get();
}

std::vector<pid_t> NetworkNamespace::processes() const {
  struct stat mine{};
  checked(::fstat(descriptor_.get(), &mine), "look at a network namespace");
  std::vector<pid_t> inside;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc"}) {
    const std::string name = entry.path().filename();
    struct stat theirs{};
    if (name.find_first_not_of("0123456789") == std::string::npos &&
        ::stat((entry.path() / "ns" / "net").c_str(), &theirs) == 0 &&
        theirs.st_ino == mine.st_ino && theirs.st_dev == mine.st_dev) {
      inside.push_back(std::stoi(name));
    }
  }
  return inside;
}

bool NetworkNamespace::operator==(const NetworkNamespace& other) const {
  struct stat mine{};
  struct stat theirs{};
  return ::fstat(descriptor_.get(), &mine) == 0 && ::fstat(other.descriptor_.get(), &theirs) == 0 &&
         mine.st_ino == theirs.st_ino;
}

}  // namespace triode

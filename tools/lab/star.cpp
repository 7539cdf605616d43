#include "triode/tools/lab/star.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <sstream>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

// A user's PATH often lacks the folders where `ip` lives.
std::string find_ip_command() {
  const char* path = ::secure_getenv("PATH");
  std::istringstream folders{
      fmt::format("/usr/sbin:/sbin:/usr/bin:/bin:{}", path != nullptr ? path : "")};
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string candidate = folder + "/ip";
    if (folder.starts_with('/') && ::access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  throw RunError{"the `ip` command is missing; install iproute2"};
}

}  // namespace

Star::Star(std::size_t hosts, const Interruptions& interruptions) : hosts_(hosts) {
  const std::string ip = find_ip_command();
  const auto run = [&](const Command& command) { Process{command, interruptions}.finish(10s); };
  for (std::size_t index = 0; index < hosts; ++index) {
    const NetworkNamespace& far = hosts_[index];
    const std::string near = interface_to(index);
    run({.arguments = {ip, "link", "add", near, "up", "type", "veth", "peer", "name", "eth0",
                       "netns", fmt::format("/proc/self/fd/{}", far.descriptor().get())},
         .inside = centre_,
         .passes_on = &far.descriptor()});
    run({.arguments = {ip, "address", "add", fmt::format("10.0.0.{}/24", index + 1), "dev", "eth0"},
         .inside = far});
    run({.arguments = {ip, "link", "set", "eth0", "up"}, .inside = far});
  }
}

std::string Star::interface_to(std::size_t index) { return fmt::format("port{}", index + 1); }

}  // namespace triode

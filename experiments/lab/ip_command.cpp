#include "triode/experiments/lab/ip_command.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <sstream>

#include "triode/platform/system/process.hpp"

namespace triode {
namespace {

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

IpCommand::IpCommand(const SignalGuard& signals) : signals_{signals}, path_{find_ip_command()} {}

void IpCommand::run(const NetworkNamespace& inside, std::vector<std::string> arguments,
                    const Descriptor* passes_on) const {
  arguments.insert(arguments.begin(), path_);
  Process{{.arguments = std::move(arguments), .inside = &inside, .passes_on = passes_on}, signals_}
      .finish(std::chrono::seconds{10});
}

void IpCommand::add_veth(const End& near, const End& far, std::size_t mtu) const {
  const Descriptor& there = far.inside.descriptor();
  const std::string size = std::to_string(mtu);
  run(near.inside,
      {"link", "add", "name", near.name, "mtu", size, "type", "veth", "peer", "name", far.name,
       "mtu", size, "netns", fmt::format("/proc/self/fd/{}", there.get())},
      &there);
}

}  // namespace triode

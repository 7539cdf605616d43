#include "triode/pcap_io/interface.hpp"

#include <fmt/format.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>
#include <thread>
#include <vector>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/time/quantities.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

std::vector<std::string> interface_names() {
  using Entry = struct if_nameindex;
  const std::unique_ptr<Entry, void (*)(Entry*)> list{if_nameindex(), if_freenameindex};
  std::vector<std::string> names;
  for (const Entry* entry = list.get(); entry != nullptr && entry->if_index != 0; ++entry) {
    names.emplace_back(entry->if_name);
  }
  return names;
}

[[noreturn]] void give_up_on(const std::string& name, bool exists) {
  if (exists) {
    throw RunError{fmt::format("interface '{0}' is down; bring it up: ip link set {0} up", name)};
  }
  throw RunError{fmt::format("interface '{}' does not exist; make it, or use one of: {}", name,
                             fmt::join(interface_names(), ", "))};
}

}  // namespace

InterfaceProbe::InterfaceProbe()
    : socket_{checked(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a socket")} {}

std::optional<InterfaceState> InterfaceProbe::state_of(const std::string& name) const {
  if (name.size() >= IFNAMSIZ) return std::nullopt;
  ifreq request{};
  std::ranges::copy(name, std::begin(request.ifr_name));
  const auto ask = [&](unsigned long question) {
    return ::ioctl(socket_.get(), question, &request) == 0;
  };

  InterfaceState state;
  if (!ask(SIOCGIFINDEX)) return std::nullopt;
  state.index = request.ifr_ifindex;
  if (!ask(SIOCGIFMTU)) return std::nullopt;
  state.mtu = static_cast<std::size_t>(request.ifr_mtu);
  if (!ask(SIOCGIFFLAGS)) return std::nullopt;
  state.is_up = (static_cast<unsigned>(request.ifr_flags) & IFF_UP) != 0;
  if (!ask(SIOCGIFHWADDR)) return std::nullopt;
  state.is_ethernet = request.ifr_hwaddr.sa_family == ARPHRD_ETHER;
  return state;
}

Descriptor open_packet_socket() {
  const int socket = ::socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (socket < 0 && (errno == EPERM || errno == EACCES)) {
    throw RunError{
        "no permission to open interfaces, which takes CAP_NET_RAW; run as root (sudo), or in a "
        "network namespace of your own (unshare -Urn)"};
  }
  return Descriptor{checked(socket, "open a packet socket")};
}

void await_interfaces(std::span<const std::string> names, Duration patience) {
  open_packet_socket();  // no use waiting if we may not open them
  const InterfaceProbe probe;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (const std::string& name : names) {
    for (bool announced = false;; announced = true) {
      const auto state = probe.state_of(name);
      if (state && !state->is_ethernet) {
        throw RunError{
            fmt::format("interface '{}' is not Ethernet; use a veth, a tap or a NIC", name)};
      }
      if (state && state->is_up) break;
      if (std::chrono::steady_clock::now() >= deadline) give_up_on(name, state.has_value());
      if (!announced) {
        log_note(fmt::format("waiting up to {} for interface '{}' to {}", to_string(patience), name,
                             state ? "come up" : "appear"));
      }
      std::this_thread::sleep_for(20ms);
    }
  }
}

}  // namespace triode

#include "triode/pcap_io/live/interface.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <linux/rtnetlink.h>
#include <net/if_arp.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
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

[[noreturn]] void throw_unavailable(const std::string& name, bool exists) {
  if (exists) {
    throw RunError{fmt::format("interface '{0}' is down; bring it up: ip link set {0} up", name)};
  }
  throw RunError{fmt::format("interface '{}' does not exist; make it, or use one of: {}", name,
                             fmt::join(interface_names(), ", "))};
}

// The kernel's IFF_LOWER_UP, whose header clashes with libc's.
constexpr unsigned carrier_flag = 1U << 16U;

std::string kind_in(nlattr* link_info) {
  if (link_info == nullptr) return {};
  nlattr* kind =
      nla_find(static_cast<nlattr*>(nla_data(link_info)), nla_len(link_info), IFLA_INFO_KIND);
  return kind != nullptr ? nla_get_string(kind) : "";
}

}  // namespace

std::optional<InterfaceState> InterfaceState::in(nlmsghdr& message) {
  if (message.nlmsg_type != RTM_NEWLINK && message.nlmsg_type != RTM_DELLINK) return std::nullopt;
  const auto& link = *static_cast<const ifinfomsg*>(nlmsg_data(&message));
  InterfaceState state{.index = link.ifi_index,
                       .is_up = (link.ifi_flags & IFF_UP) != 0,
                       .has_carrier = (link.ifi_flags & carrier_flag) != 0,
                       .is_ethernet = link.ifi_type == ARPHRD_ETHER};
  const auto attribute = [&](int type) { return nlmsg_find_attr(&message, sizeof link, type); };
  if (nlattr* name = attribute(IFLA_IFNAME)) state.name = nla_get_string(name);
  if (nlattr* mtu = attribute(IFLA_MTU)) state.mtu = nla_get_u32(mtu);
  if (nlattr* index = attribute(IFLA_LINK)) state.peer.index = nla_get_s32(index);
  if (nlattr* id = attribute(IFLA_LINK_NETNSID)) state.peer.namespace_id = nla_get_s32(id);
  state.kind = kind_in(attribute(IFLA_LINKINFO));
  return state;
}

InterfaceProbe::InterfaceProbe()
    : socket_{checked(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a socket")} {}

void require_interface_name(const std::string& name) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '.';
  };
  if (name.empty() || name.size() >= IFNAMSIZ || !std::ranges::all_of(name, is_plain) ||
      name.starts_with('.') || name.starts_with('-')) {
    throw InputError{fmt::format(
        "'{}': an interface's name is 1 to 15 letters, digits, '_', '-' and '.', such as p1",
        name)};
  }
}

ifreq ifreq_for(const std::string& name) {
  ifreq request{};
  if (name.size() < IFNAMSIZ) std::ranges::copy(name, std::begin(request.ifr_name));
  return request;
}

bool InterfaceProbe::ask(unsigned long command, ifreq& request) const {
  return ::ioctl(socket_.get(), command, &request) >= 0;
}

std::optional<std::size_t> InterfaceProbe::mtu_of(const std::string& name) const {
  ifreq request = ifreq_for(name);
  if (!ask(SIOCGIFMTU, request)) return std::nullopt;
  return static_cast<std::size_t>(request.ifr_mtu);
}

std::optional<InterfaceState> InterfaceProbe::state_of(const std::string& name) const {
  if (name.size() >= IFNAMSIZ) return std::nullopt;
  NetlinkRequest request{RTM_GETLINK, 0, ifinfomsg{}};
  request.add_text(IFLA_IFNAME, name);
  return state_from(request);
}

std::optional<std::string> InterfaceProbe::name_of_peer(const InterfaceState& state) const {
  if (state.kind != "veth") return std::nullopt;
  NetlinkRequest request{RTM_GETLINK, 0, ifinfomsg{.ifi_index = state.peer.index}};
  if (state.peer.namespace_id) request.add(IFLA_TARGET_NETNSID, *state.peer.namespace_id);
  const auto peer = state_from(request);
  return peer ? std::optional{peer->name} : std::nullopt;
}

std::optional<InterfaceState> InterfaceProbe::state_from(const NetlinkRequest& request) const {
  std::optional<InterfaceState> state;
  const auto note = [&](nlmsghdr& answer) { state = InterfaceState::in(answer); };
  return netlink_.ask(request, note) ? state : std::nullopt;
}

void InterfaceProbe::bring_up(const std::string& name, unsigned more_flags) const {
  ifreq request = ifreq_for(name);
  const bool is_known = ask(SIOCGIFFLAGS, request);
  const auto flags = static_cast<unsigned short>(request.ifr_flags);
  if (is_known && (flags & IFF_UP) != 0) return;
  request.ifr_flags = static_cast<short>(flags | IFF_UP | more_flags);
  if (!is_known || !ask(SIOCSIFFLAGS, request)) {
    throw_system_error(fmt::format("bring '{}' up", name));
  }
}

void silence_ipv6_on(const std::string& name) {
  std::ofstream{fmt::format("/proc/sys/net/ipv6/conf/{}/disable_ipv6", name)} << 1;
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

void await_interfaces(std::span<const std::string> names, std::optional<Duration> timeout) {
  open_packet_socket();  // no use waiting if we may not open them
  const InterfaceProbe probe;
  const auto deadline = std::chrono::steady_clock::now() + timeout.value_or(0s);
  for (const std::string& name : names) {
    for (bool announced = false;; announced = true) {
      const auto state = probe.state_of(name);
      if (state && !state->is_ethernet) {
        throw RunError{
            fmt::format("interface '{}' is not Ethernet; use a veth, a tap or a NIC", name)};
      }
      if (state && state->is_up) break;
      if (!timeout) {
        log_note(fmt::format("starting without interface '{}', until it is there and up", name));
        break;
      }
      if (std::chrono::steady_clock::now() >= deadline) throw_unavailable(name, state.has_value());
      if (!announced) {
        log_note(fmt::format("waiting up to {} for interface '{}' to {}", to_string(*timeout), name,
                             state ? "come up" : "appear"));
      }
      std::this_thread::sleep_for(20ms);
    }
  }
}

}  // namespace triode

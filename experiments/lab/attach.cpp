#include "triode/experiments/lab/attach.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include "triode/experiments/lab/host_offloads.hpp"
#include "triode/experiments/lab/ip_command.hpp"
#include "triode/pcap_io/live/interface.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode {
namespace {

// Returns whether it is IPv6.
bool check_address(const std::string& text) {
  const std::size_t slash = text.find('/');
  const std::string address = text.substr(0, slash);
  in6_addr parsed{};
  const bool is_ipv6 = ::inet_pton(AF_INET6, address.c_str(), &parsed) == 1;
  try {
    if (slash != std::string::npos &&
        (is_ipv6 || ::inet_pton(AF_INET, address.c_str(), &parsed) == 1)) {
      parse_number<std::uint64_t>(text.substr(slash + 1), {1, is_ipv6 ? 128U : 32U});
      return is_ipv6;
    }
  } catch (const InputError& error) {
    throw InputError{fmt::format("--address {}: for its length, {}", text, error.what())};
  }
  throw InputError{fmt::format(
      "--address {}: give an address and its network's length, such as 10.0.0.1/24", text)};
}

std::string namespace_path(const AttachOptions& options) {
  if (options.pid.has_value() == options.network_namespace.has_value()) {
    throw InputError{"name the container by either --pid or --netns"};
  }
  if (options.pid) return fmt::format("/proc/{}/ns/net", *options.pid);
  const std::string name = options.network_namespace.value_or("");
  return name.find('/') != std::string::npos ? name : "/run/netns/" + name;
}

void require_free(const NetworkNamespace& inside, const std::string& name, std::string_view where) {
  bool is_taken = false;
  inside.visit([&] { is_taken = InterfaceProbe{}.state_of(name).has_value(); });
  if (is_taken) throw RunError{fmt::format("there is an interface '{}' {}", name, where)};
}

}  // namespace

AttachReport attach(const AttachOptions& options) {
  const std::string& near = options.interface;
  const std::string& far = options.inside_name;
  require_interface_name(near);
  require_interface_name(far);
  for (const std::string& address : options.addresses) check_address(address);
  const std::string path = namespace_path(options);

  const NetworkNamespace here{"/proc/self/ns/net"};
  const NetworkNamespace container{path};
  if (container == here) {
    throw RunError{"that is this host's own network; start the container with one of its own"};
  }
  require_free(here, near, "here already; give another --interface");
  require_free(container, far, "in the container already; give another --name");

  const HostOffloads offloads = HostOffloads::for_packet_sockets();
  const SignalGuard signals;
  const IpCommand ip{signals};
  ip.add_veth({here, near}, {container, far}, options.mtu);
  try {
    // This end is for the switch, so the host's own stack must not send on it.
    silence_ipv6_on(near);
    ip.run(here, {"link", "set", "dev", near, "arp", "off", "up"});
    for (const std::string& address : options.addresses) {
      std::vector<std::string> words{"address", "add", address, "dev", far};
      if (check_address(address)) words.emplace_back("nodad");  // so that it works at once
      ip.run(container, words);
    }
    container.visit([&] { offloads.apply_to(far); });
    ip.run(container, {"link", "set", "dev", far, "up"});
  } catch (...) {
    ip.run(here, {"link", "delete", "dev", near});
    throw;
  }
  return {.interface = near, .name = far, .addresses = options.addresses};
}

}  // namespace triode

#include "triode/tools/lab/attach.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "triode/emu_core/files/settings.hpp"
#include "triode/pcap_io/live/interface.hpp"
#include "triode/tools/lab/host_offloads.hpp"
#include "triode/tools/lab/ip_command.hpp"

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

std::string namespace_path(const Attachment& attachment) {
  if (attachment.pid.has_value() == attachment.network_namespace.has_value()) {
    throw InputError{"name the container by either --pid or --netns"};
  }
  if (attachment.pid) return fmt::format("/proc/{}/ns/net", *attachment.pid);
  const std::string name = attachment.network_namespace.value_or("");
  return name.find('/') != std::string::npos ? name : "/run/netns/" + name;
}

void require_free(const NetworkNamespace& inside, const std::string& name, std::string_view where) {
  bool is_taken = false;
  inside.visit([&] { is_taken = InterfaceProbe{}.state_of(name).has_value(); });
  if (is_taken) throw RunError{fmt::format("there is an interface '{}' {}", name, where)};
}

}  // namespace

Report attach(const Attachment& attachment) {
  const std::string& near = attachment.interface;
  const std::string& far = attachment.inside_name;
  require_interface_name(near);
  require_interface_name(far);
  for (const std::string& address : attachment.addresses) check_address(address);
  const std::string path = namespace_path(attachment);

  const NetworkNamespace here{"/proc/self/ns/net"};
  const NetworkNamespace container{path};
  if (container == here) {
    throw RunError{"that is this host's own network; start the container with one of its own"};
  }
  require_free(here, near, "here already; give another --interface");
  require_free(container, far, "in the container already; give another --name");

  const HostOffloads offloads = HostOffloads::for_packet_sockets();
  const Interruptions interruptions;
  const IpCommand ip{interruptions};
  ip.add_veth({here, near}, {container, far}, attachment.mtu);
  try {
    // This end is only a cable, so this host should not speak on it.
    silence_ipv6_on(near);
    ip.run(here, {"link", "set", "dev", near, "arp", "off", "up"});
    for (const std::string& address : attachment.addresses) {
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
  Report report = new_report();
  report.update({{"interface", near}, {"name", far}, {"addresses", attachment.addresses}});
  return report;
}

}  // namespace triode
